import type { Target } from "../harness/results";
import { duelPlan, type Pairing, type Plan, type Workload } from "./case";
import { incremental, pca, projection, type Shape } from "./workloads";

type Targets = { target?: Target; meanTarget?: Target };

export function scikitLearnPlan(
  id: string,
  title: string,
  workloads: Workload[],
  { pairing, ...targets }: Targets & { pairing?: Partial<Pairing> } = {},
): Plan {
  return duelPlan({
    id,
    title,
    sides: ["pca-native", "scikit-learn"],
    workloads,
    pairing: { theirs: { library: "scikit-learn" }, ...pairing },
    ...targets,
  });
}

// These three are measured on both devices.

export function incrementalPlan(shapes: Shape[], targets?: Targets): Plan {
  const workloads = shapes.map((shape) => incremental(shape));
  return scikitLearnPlan("incremental", "IncrementalPCA `fit`", workloads, targets);
}

export function doublePcaPlan(shapes: Shape[], targets?: Targets): Plan {
  const workloads = shapes.map((shape) => pca(shape, "fitSync"));
  return scikitLearnPlan("pca-float64", "PCA `fitSync`, float64", workloads, targets);
}

export function transformPlan(shape: Shape, targets?: Targets): Plan {
  return scikitLearnPlan("transform", "PCA `transform`", [projection(shape, "transform")], targets);
}
