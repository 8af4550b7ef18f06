import { duelPlan, type Plan, type Workload } from "./case";
import { incrementalPlan, scikitLearnPlan } from "./scikit-learn";
import { sparseWorkloads } from "./sparse";
import {
  incremental,
  logistic,
  onEmbeddings,
  pca,
  projection,
  type Shape,
  shapeMaker,
  standardShapes,
} from "./workloads";

function reconstruction(shape: Shape): Workload {
  const task = {
    task: "inverseTransform",
    fitRows: Math.min(shape.rows, 2 * shape.cols),
    stride: 9973,
  } as const;
  return { ...projection(shape, "transform"), task, tolerances: { cells: 1e-8 } };
}

/** Each side is within 1e-5 of the truth. */
const fitOfFloats = (shape: Shape): Workload => ({
  ...onEmbeddings(pca(shape, "fit")),
  tolerances: { singularValues: 2e-5 },
});

/** Where the card starts to beat the CPU, to compare with what `device: "auto"` foresees. */
function sweepPlans(quick: boolean): Plan[] {
  const shape = shapeMaker(quick);
  const shapes = [32, 128, 768].flatMap((cols) => [1024, 8192, 65_536].map((rows) => shape(rows, cols, 8)));
  const dense = (workload: (shape: Shape) => Workload): Workload[] =>
    shapes.map((each) => ({ ...workload(each), flops: undefined }));
  const largest = shapes.slice(-2);
  const sweeps: [string, string, Workload[]][] = [
    ["pca", "PCA `fit`", dense((each) => pca(each, "fit"))],
    ["incremental", "IncrementalPCA `fit`", dense((each) => incremental(each))],
    ["logistic", "LogisticPCA `fit`, 8 iterations", dense((each) => logistic(each, 8, "whole"))],
    ["transform", "PCA `transform`", dense((each) => projection(each, "transform"))],
    ["wide-read", "PCA `inverseTransform`", largest.map(reconstruction)],
    ["auto", 'PCA `fit` of float32, under `precision: "auto"`', largest.map(fitOfFloats)],
    ["sparse", "sparse PCA, an iteration with 98% missing, and drawn zeros", sparseWorkloads(quick)],
  ];
  return sweeps.map(([id, title, workloads]) =>
    duelPlan({
      id: `sweep-${id}`,
      title: `Card against CPU: ${title}`,
      kind: "sweep",
      sides: ["cuda", "cpu"],
      workloads,
      pairing: { ours: { keepAlive: true }, theirs: { device: "cpu", keepAlive: true } },
    }),
  );
}

/** Every time starts from host memory. scikit-learn is slow, so it comes last, where a time limit costs least. */
export function cudaPlans(quick: boolean): Plan[] {
  const { dense, binary } = standardShapes(quick);
  const tall = dense.slice(0, 3);
  return [
    duelPlan({
      id: "port-incremental",
      title: "IncrementalPCA `fit`, against the same update on the card",
      sides: ["pca-native", "GPU port"],
      workloads: dense.map((shape) => incremental(shape)),
      pairing: { theirs: { library: "ports" } },
      meanTarget: { atLeast: 5 },
    }),
    duelPlan({
      id: "port-logistic",
      title: "LogisticPCA `fit`, 32 iterations, against a vectorised version on the card",
      sides: ["pca-native", "GPU port"],
      workloads: binary.map((shape) => logistic(shape, 32, "whole")),
      pairing: { theirs: { library: "ports" } },
      meanTarget: { atLeast: 5 },
    }),
    duelPlan({
      id: "upload",
      title: "PCA `fitSync`, within 1.5 times the bare upload of its data",
      sides: ["pca-native", "Upload"],
      workloads: tall.map((shape) => pca(shape, "fitSync")),
      pairing: { theirs: { library: "ports", task: { task: "upload" } }, tolerances: null, exact: true },
      target: { atLeast: 1 / 1.5 },
    }),
    ...sweepPlans(quick),
    scikitLearnPlan(
      "pca-float64",
      "PCA `fitSync`, float64",
      tall.map((shape) => pca(shape, "fitSync")),
    ),
    scikitLearnPlan("transform", "PCA `transform`", [projection(dense[1], "transform")]),
    incrementalPlan(dense),
  ];
}
