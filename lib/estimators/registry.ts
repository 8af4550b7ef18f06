import { show } from "../errors";
import { invalidOption } from "../input/option-rules";
import type { LoadOptions, ModelFile } from "../model-file/load";
import { loadEstimator } from "./estimator";
import type { ModelFamily } from "./family";
import { incrementalFamily } from "./incremental/estimator";
import { logisticFamily } from "./logistic/estimator";
import { pcaFamily } from "./pca/estimator";
import { probabilisticFamily } from "./probabilistic/estimator";

/** Every kind of estimator. The first is the command line's default. */
export const FAMILIES = [pcaFamily, incrementalFamily, logisticFamily, probabilisticFamily] as const;

export type AnyEstimator = ReturnType<(typeof FAMILIES)[number]["create"]>;

export function familyOf(kind: string): ModelFamily<AnyEstimator> {
  const family = FAMILIES.find((each) => each.kind === kind);
  if (!family) throw invalidOption("The kind", FAMILIES.map((each) => show(each.kind)).join(" or "), kind);
  return family;
}

/** The estimator that was saved. Its `kind` tells which; each class's own `load` insists on one. */
export function load(file: ModelFile, options?: LoadOptions): Promise<AnyEstimator> {
  return loadEstimator<AnyEstimator>(FAMILIES, file, options);
}
