// All that tools/ may use of the wrapper. It is no entry point of the package.
export { Call, type CallOptions, callRules, type Progress, type Steps } from "./engine/call";
export type { Codes } from "./engine/codes";
export { type Devices, devices } from "./engine/devices";
export { type FitRequest, type Fitter, fitModel, fitTensors, mergeModels } from "./engine/fit";
export { derive, Job, openDevice } from "./engine/job";
export type { Model } from "./engine/model";
export { SourcePass } from "./engine/source-pass";
export {
  invalidInput,
  type Message,
  type MessageParts,
  message,
  option,
  PcaError,
  type PcaErrorDetails,
  quote,
  quoteAll,
  render,
  type Spelling,
  show,
  spellAsOption,
  usageError,
} from "./errors";
export { Estimator } from "./estimators/estimator";
export {
  type Configuration,
  checkResumable,
  type FitWarning,
  type ModelFamily,
  type MultiPassSharding,
  type OnePassSharding,
} from "./estimators/family";
export type { AffineMap } from "./estimators/linear/estimator";
export { PCA } from "./estimators/pca/estimator";
export type { SearchSelectionOptions, SearchTrial } from "./estimators/pca/select-for-search";
export { type AnyEstimator, FAMILIES, familyOf, load } from "./estimators/registry";
export { areCategories, type Categories, levelName } from "./input/categories";
export { areOneVector } from "./input/columns";
export { commonRules, type EstimatorOptions, type Resolved } from "./input/common-options";
export { countingSort } from "./input/counting-sort";
export type { Absent, FloatArray, Matrix, Source } from "./input/matrix";
export { type MatrixView, viewMatrix } from "./input/matrix-view";
export {
  count,
  invalidOption,
  isCount,
  optional,
  parseOptions,
  type Rule,
  type Rules,
  rule,
  withDefault,
} from "./input/option-rules";
export type { DataSource } from "./input/source";
export { SparseView } from "./input/sparse-view";
export type { ColumnMeaning } from "./input/view";
export { modelFromBytes } from "./model-file/decode";
export { modelToBytes } from "./model-file/encode";
export { safetensorsHeader } from "./model-file/header";
export { type LoadOptions, loadOneOf } from "./model-file/load";
export { Draft, writeAt } from "./model-file/replace-file";
export type { ModelSchema } from "./model-file/schema";
export type { CardRates, CpuRates } from "./native/addon";
export type { NumericArray } from "./native/arrays";
export { noteCardUser, releaseCardUser } from "./native/cuda-users";
export { allocate, allocateFloats, freeMemory, requireMemory } from "./native/resources";
export type { FitSpec } from "./native/tasks";
export { BUNDLER_ADVICE, packageRoot } from "./package-root";
