import { IncrementalPCA } from "./incremental-pca";
import { LogisticPCA } from "./logistic-pca";
import { type LoadOptions, loadOneOf, type ModelFile } from "./model-file/load";
import { PCA } from "./pca";

type AnyEstimator = PCA | IncrementalPCA | LogisticPCA;

/** The estimator that was saved. Its `kind` tells which; each class's own `load` insists on one. */
export function load(file: ModelFile, options?: LoadOptions): Promise<AnyEstimator> {
  const classes = { pca: PCA, incremental: IncrementalPCA, logistic: LogisticPCA };
  return loadOneOf<AnyEstimator>(classes, file, options);
}
