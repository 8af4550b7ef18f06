import { bayesIterationPlan } from "./bayes-iteration";
import { caseOf, duel, duelPlan, type Plan } from "./case";
import { dominantColumnsPlan, spectraPlan } from "./cliffs";
import { awkwardPlan, embeddingPlans } from "./embeddings";
import { flatMemoryPlan, linearCostPlan } from "./growth";
import { imputationPlans } from "./imputation";
import { realDataPlans } from "./real-data";
import { incrementalPlan, scikitLearnPlan } from "./scikit-learn";
import { serialSharePlan } from "./serial-share";
import { oneRowPlan, pendingPlan } from "./small-calls";
import { sparsePlans } from "./sparse";
import { timeToBoundPlan } from "./time-to-bound";
import { wasmPlans } from "./wasm";
import { fewIfQuick, incremental, logistic, pca, projection, shapeMaker, standardShapes } from "./workloads";

const timedIterations = 9;

/** At k 2 the work on each cell weighs most against the products. */
function logisticRatePlan(quick: boolean): Plan {
  const shape = shapeMaker(quick);
  const id = "logistic-rate";
  const shapes = [shape(50_000, 64, 2), shape(20_000, 256, 2), shape(10_000, 512, 2), shape(2500, 2048, 2)];
  const cases = fewIfQuick(quick, shapes).map((each) =>
    caseOf(id, logistic(each, timedIterations, "perIteration"), async (session, work) => {
      const { gemmShare, ...outcome } = await duel(session, work, { theirs: { library: "ports" } });
      return { ...outcome, figure: gemmShare && 100 * gemmShare };
    }),
  );
  return {
    id,
    title: "LogisticPCA at k 2: an iteration's share of the gemm rate",
    kind: "speed",
    sides: ["pca-native", "NumPy"],
    cases,
    meanTarget: { atLeast: 50, unit: "%" },
  };
}

export function cpuPlans(quick: boolean): Plan[] {
  const shape = shapeMaker(quick);
  const { dense, binary } = standardShapes(quick);
  const iterations = binary.map((each) => logistic(each, timedIterations, "perIteration"));

  return [
    ...embeddingPlans(quick),
    ...realDataPlans(quick),
    awkwardPlan(quick),
    spectraPlan(quick),
    dominantColumnsPlan(quick),
    serialSharePlan(quick),
    incrementalPlan(fewIfQuick(quick, dense.toSpliced(-1, 0, shape(6000, 3000, 64, 400))), {
      target: { atLeast: 12 },
      meanTarget: { atLeast: 18 },
    }),
    scikitLearnPlan("noise", "IncrementalPCA `fit` on pure noise", [incremental(dense[1], "noise")], {
      target: { atLeast: 4 },
    }),
    duelPlan({
      id: "ml-pca",
      title: "PCA `fit` beside ml-pca",
      sides: ["pca-native", "ml-pca"],
      workloads: [{ ...pca(shape(5000, 384, 64), "fit"), flops: undefined }],
      pairing: { theirs: { library: "ml-pca" } },
      target: { atLeast: 100 },
    }),
    scikitLearnPlan(
      "transform-row",
      "PCA `transformRow`, per row",
      [projection(shape(4096, 384, 64), "transformRow")],
      { target: { atLeast: 8 } },
    ),
    oneRowPlan(quick),
    pendingPlan(quick),
    duelPlan({
      id: "logistic-iteration",
      title: "LogisticPCA, per iteration",
      sides: ["pca-native", "NumPy"],
      workloads: fewIfQuick(quick, iterations),
      pairing: { theirs: { library: "ports" } },
      target: { atLeast: 3 },
      meanTarget: { atLeast: 6 },
    }),
    logisticRatePlan(quick),
    timeToBoundPlan(fewIfQuick(quick, [shape(50_000, 64, 4), ...binary])),
    duelPlan({
      id: "threads",
      title: "LogisticPCA, per iteration: two threads against one",
      sides: ["Two threads", "One thread"],
      workloads: [{ ...iterations[1], flops: undefined }],
      pairing: { ours: { threads: 2 }, theirs: { threads: 1 } },
      target: { atLeast: 1.7 },
    }),
    bayesIterationPlan(quick),
    linearCostPlan(quick),
    flatMemoryPlan(quick),
    ...sparsePlans(quick),
    ...wasmPlans(quick),
    ...imputationPlans(),
  ];
}
