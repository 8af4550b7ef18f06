// The option `codes` of the calls that give scores.
import { usageError } from "../errors";
import type { Matrix, ResultOf } from "../input/matrix";
import { oneOf, optional } from "../input/option-rules";
import type { Codes } from "../native/tasks";
import type { CallOptions } from "./call";

export type { Codes };

export interface TransformOptions<Code extends Codes | undefined = Codes | undefined> extends CallOptions {
  /** Of PCA and IncrementalPCA: compact vectors for a search index, in place of the scores. */
  codes?: Code;
}

export const CODE_ARRAYS = { int8: Int8Array, bits: Uint8Array };
export type CodeArray<Code extends Codes> = Code extends "int8" ? Int8Array : Uint8Array;
export type ScoresOf<Input, Code> = Code extends Codes ? Matrix<CodeArray<Code>> : ResultOf<Input>;

export const isCodes = (method: string): method is Codes => Object.hasOwn(CODE_ARRAYS, method);
export const codesRule = optional(oneOf("int8", "bits"));

/** The method that gives what the options ask for, and the rest of them. */
export function scoring(
  options: TransformOptions | undefined,
  kind: string,
): [Codes | "transform", CallOptions?] {
  if (typeof options !== "object" || options === null || !("codes" in options)) return ["transform", options];
  const { codes, ...call } = options;
  if (codes !== undefined && kind !== "pca" && kind !== "incremental")
    throw usageError("Only PCA and IncrementalPCA give codes.");
  return [codesRule(codes, "codes") ?? "transform", call];
}
