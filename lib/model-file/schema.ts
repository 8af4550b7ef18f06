// What saving and loading ask of a kind of model with its options. binding/core/schema.cpp has its tensors.
import type { Fitter } from "../engine/fit";
import type { Applier, Model } from "../engine/model";
import type { CommonOptions } from "../input/common-options";
import type { FileTerms } from "../native/tasks";

export type Tensors = Record<string, { data: Float64Array; shape: number[] }>;

/** Options that are arrays travel as tensors, since JSON would hold them neither compactly nor exactly. */
export interface ArrayOptions {
  names: string[];
  /** Empty unless the options hold such arrays. */
  tensors: Tensors;
  /** The other options. */
  rest: CommonOptions;
  /** The options that a file's tensors stand for. */
  restore(tensors: Tensors): object;
}

/** What a model's options make of its scores. */
export interface ScoreTerms {
  whiten: boolean;
  scale: boolean;
  center: boolean;
  normalize: boolean;
  /** Whether they are in the units of logits. */
  ofBinaryCells: boolean;
}

export interface ModelSchema extends Applier, Fitter {
  readonly kind: string;
  readonly scores: ScoreTerms;
  /** The number of components, unless the options leave it to the data. */
  readonly fixedComponents: number | undefined;
  /** The fewest rows from which a model is fitted. */
  readonly leastRows: number;
  readonly fileTerms: Partial<Pick<FileTerms, "maxComponents" | "forgets" | "hasPosterior">>;
  readonly arrayOptions?: ArrayOptions;
}

/** Of a model that is not fitted yet. */
export function describeShortfall({
  configuration,
  nSamplesSeen,
  cols,
  referenceComponents = 0,
}: Model): string {
  const needed = [(configuration as ModelSchema).leastRows, referenceComponents, cols + 1].find(
    (rows) => rows > nSamplesSeen,
  );
  return `has seen ${nSamplesSeen} of the ${needed} rows that it needs`;
}
