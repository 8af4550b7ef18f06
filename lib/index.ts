/// <reference types="node" preserve="true" />
export type { CallOptions, Progress } from "./call";
export type { Device, EstimatorOptions } from "./common-options";
export { type Devices, devices } from "./device";
export { PcaError, type PcaErrorCode } from "./errors";
export {
  type LogisticPcaFunctionOptions,
  type LogisticPcaResult,
  logisticPca,
  logisticPcaSync,
  type PcaFunctionOptions,
  type PcaResult,
  pca,
  pcaSync,
} from "./functions";
export { IncrementalPCA, type IncrementalPCAOptions } from "./incremental-pca";
export { load } from "./load";
export { LogisticPCA } from "./logistic-pca";
export type { LogisticPCAOptions, LogisticStart } from "./logistic-recipe";
export { type Matrix, type MatrixLike, type Row, type Source, type SyncSource, toRows } from "./matrix";
export type { LoadOptions } from "./model-file/load";
export type { SaveOptions } from "./model-file/save";
export { PCA, type PCAArrays, type PCAOptions } from "./pca";
export type { Selection, SelectionOptions } from "./select-components";
