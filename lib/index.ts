/// <reference types="node" preserve="true" />
export type { CallOptions, Progress } from "./engine/call";
export type { Codes, TransformOptions } from "./engine/codes";
export { type Devices, devices } from "./engine/devices";
export type { LabelledScores } from "./engine/transform-stream";
export { PcaError, type PcaErrorCode } from "./errors";
export type { AlignOptions, Drift } from "./estimators/alignment";
export type { DiagnoseOptions, Diagnosis } from "./estimators/diagnosis";
export { IncrementalPCA, type IncrementalPCAOptions } from "./estimators/incremental/estimator";
export type { AffineMap } from "./estimators/linear/estimator";
export type { RecallOptions } from "./estimators/linear/recall";
export type { LogisticPCAOptions, LogisticStart } from "./estimators/logistic/configuration";
export { LogisticPCA } from "./estimators/logistic/estimator";
export {
  type LogisticPcaFunctionOptions,
  type LogisticPcaResult,
  logisticPca,
  logisticPcaSync,
} from "./estimators/logistic/function";
export type { Selection, SelectionOptions } from "./estimators/logistic/select-components";
export type { PCAOptions } from "./estimators/pca/configuration";
export { PCA } from "./estimators/pca/estimator";
export { type PcaFunctionOptions, type PcaResult, pca, pcaSync } from "./estimators/pca/function";
export type { PCAArrays } from "./estimators/pca/imported";
export type {
  SearchSelection,
  SearchSelectionOptions,
  SearchTrial,
} from "./estimators/pca/select-for-search";
export type { ProbabilisticPCAOptions } from "./estimators/probabilistic/configuration";
export { ProbabilisticPCA } from "./estimators/probabilistic/estimator";
export type { Recommendations, RecommendOptions } from "./estimators/recommendation";
export { load } from "./estimators/registry";
export type { Categories } from "./input/categories";
export type { Device, EstimatorOptions } from "./input/common-options";
export type {
  Matrix,
  MatrixLike,
  ResultOf,
  Row,
  Source,
  SparseMatrix,
  SparseRow,
  SyncSource,
} from "./input/matrix";
export { toRows } from "./input/to-rows";
export type { LoadOptions } from "./model-file/load";
export type { SaveOptions } from "./model-file/save";
