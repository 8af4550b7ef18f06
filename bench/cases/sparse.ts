import { race } from "../harness/contestant";
import type { DataSpec } from "../harness/data";
import type { LatentModel } from "../harness/protocol";
import type { Outcome } from "../harness/results";
import type { Session } from "../harness/session";
import { caseOf, duel, nativeSide, type Plan, type Workload } from "./case";
import { tenTimesTheRows } from "./growth";
import { scikitLearnPlan } from "./scikit-learn";
import { fewIfQuick, named, onShape, type Shape, shapeMaker } from "./workloads";

const MODEL_TITLES: Record<LatentModel, string> = {
  tipping: 'LogisticPCA, `"tipping"`',
  probabilistic: "ProbabilisticPCA",
  bayes: 'LogisticPCA, `"bayes"`',
};

/** A quick run keeps enough columns for the same solver. */
function corpus(quick: boolean, rows: number, k: number): Shape {
  return { ...shapeMaker(quick)(rows, 30_000, k), cols: quick ? 6000 : 30_000 };
}

const text = ({ rows, cols }: Shape): DataSpec => ({ kind: "text", rows, cols });

function userItem({ rows, cols }: Shape, values: "ones" | "ratings"): DataSpec {
  return { kind: "scattered", rows, cols, share: 0.002, values };
}

function mostlyMissing({ rows, cols }: Shape, model: LatentModel): DataSpec {
  const values = model === "probabilistic" ? "real" : "binary";
  return { kind: "scattered", rows, cols, share: 0.02, values, absent: "missing" };
}

function sparsePca(shape: Shape, data = text(shape)): Workload {
  const task = { task: "pca", peerSolver: "arpack" } as const;
  return { ...onShape(shape), task, data, tolerances: { singularValues: 1e-8 } };
}

function sparseTransform(shape: Shape): Workload {
  const task = { task: "transform", fitRows: shape.rows, stride: 997 } as const;
  const work = { ...onShape(shape), task, data: text(shape), tolerances: { scores: 1e-8 } };
  return named("transform", "`transform` of text", work);
}

function latent(shape: Shape, task: Workload["task"] & { model: LatentModel }, data?: DataSpec): Workload {
  const tolerances = { lowerBounds: 1e-6 };
  const work = { ...onShape(shape), task, data: data ?? mostlyMissing(shape, task.model), tolerances };
  return named(task.model, MODEL_TITLES[task.model], work);
}

function standardWorkloads(quick: boolean): {
  fits: Workload[];
  transform: Workload;
  iterations: Workload[];
} {
  const shape = shapeMaker(quick);
  return {
    fits: [20, 100].map((k) => named(`k${k}`, "`fit` on text", sparsePca(corpus(quick, 100_000, k)))),
    transform: sparseTransform(corpus(quick, 100_000, 20)),
    iterations: (["tipping", "bayes", "probabilistic"] as const).map((model) =>
      latent(shape(20_000, 2000, 8), { task: "latentSpan", model, from: 1, to: 6 }),
    ),
  };
}

/** What a card is timed on. */
export function sparseWorkloads(quick: boolean): Workload[] {
  const shape = shapeMaker(quick)(5000, 20_000, 8);
  const drawn = latent(shape, { task: "latentFit", model: "bayes", iterations: 3 }, userItem(shape, "ones"));
  return [...Object.values(standardWorkloads(quick)).flat(), named("drawn", "Drawn zeros", drawn)];
}

async function peakMemory(session: Session, work: Workload): Promise<Outcome> {
  const [ours] = await race([await session.enter(nativeSide(work))], () => false);
  return ours.peakBytes
    ? { ours, figure: ours.peakBytes / 1e6 }
    : { skipped: "this kernel reports no peak memory" };
}

function againstDenseForm(session: Session, work: Workload): Promise<Outcome> {
  const data = { ...work.data, asDense: true };
  return duel(session, work, { theirs: { data } });
}

export function sparsePlans(quick: boolean): Plan[] {
  const shape = shapeMaker(quick);
  const { fits, transform, iterations } = standardWorkloads(quick);
  const table = (k: number): Shape => shape(20_000, 50_000, k);
  const flat = sparsePca(table(20), userItem(table(20), "ratings"));
  const awkward = [
    named("ratings", "`fit` on random ratings", flat),
    named("few-columns", "`fit` on text with few words", sparsePca(shape(100_000, 4000, 20))),
  ];
  const large = [
    named("pca", "PCA", flat),
    latent(table(8), { task: "latentFit", model: "bayes", iterations: 2 }, userItem(table(8), "ones")),
  ];
  const growing = [
    latent(shape(20_000, 2000, 8), { task: "latentFit", model: "bayes", iterations: 10 }),
    named("pca", "PCA on text", sparsePca(corpus(quick, 50_000, 20))),
  ];
  return [
    scikitLearnPlan(
      "sparse-fit",
      "Sparse PCA `fit` beside scikit-learn's ARPACK solver",
      [...fewIfQuick(quick, fits), ...fewIfQuick(quick, awkward)],
      { target: { atLeast: 1.5 }, meanTarget: { atLeast: 3 } },
    ),
    scikitLearnPlan("sparse-transform", "Sparse PCA `transform` beside scikit-learn", [transform], {
      target: { atLeast: 1 },
      meanTarget: { atLeast: 1.2 },
    }),
    {
      id: "sparse-memory",
      title: "Peak memory of a `fit` on a table with 0.2% filled",
      kind: "growth",
      sides: ["pca-native", ""],
      cases: fewIfQuick(quick, large).map((work) =>
        caseOf("sparse-memory", work, peakMemory, { atMost: 500, unit: " MB" }),
      ),
    },
    {
      id: "sparse-missing",
      title: "An iteration with 98% missing, from CSR against the dense form",
      kind: "speed",
      sides: ["CSR", "Dense"],
      cases: fewIfQuick(quick, iterations).map((work) =>
        caseOf("sparse-missing", work, againstDenseForm, { atLeast: 10 }),
      ),
    },
    {
      id: "sparse-growth",
      title: "Ten times the entries take about ten times as long",
      kind: "growth",
      sides: ["These rows", "Ten times the rows"],
      // A quick run has tried all the parts of these rows.
      cases: (quick ? [] : growing).map((work) =>
        caseOf("sparse-growth", work, tenTimesTheRows, { atMost: 12 }),
      ),
    },
  ];
}
