// How a family declares the tensors of its models, and the stages that a model can be in.
import type { Message } from "../errors";

export type TensorValues = "finite" | "nonNegative" | "positive" | "variance" | "count" | "flag" | "sign";

/** Axes of one name have one length: "k" counts components, "d" columns, and "n" the rows seen. */
export type TensorTypes = Record<string, [axes: string[], values: TensorValues]>;

export interface Stage {
  /** A model in this stage has all of these. */
  tensors: string[];
  /** False while the model has seen too few rows to have attributes. */
  isFitted: boolean;
  /** Why fitting cannot go on from this stage, if it cannot. */
  notResumable?: Message;
}

export interface Layout {
  readonly tensors: TensorTypes;
  readonly stages: Stage[];
}

/** Tensors with this prefix serve only further fitting. */
export const RESUME_PREFIX = "resume.";
/** Scalars with this prefix tell how a fit went, for its warnings. They belong to no stage and are never saved. */
export const DIAGNOSIS_PREFIX = "diagnosis.";

/** The moments from which `diagnose` finds its limit on q, where the fit measured them. */
export const RESIDUAL_MOMENTS = "residualMoments";

/** A model of any family and stage may have or lack each of these. */
export const OPTIONAL_TENSORS: TensorTypes = {
  [RESIDUAL_MOMENTS]: [["moments"], "finite"],
};

/** A model of any family has these while it is aligned, and the next too once it is fitted. */
export const REFERENCE_TENSORS: TensorTypes = {
  "reference.weights": [["referenceK", "d"], "finite"],
  "reference.scale": [["d"], "positive"],
  "reference.origin": [["d"], "finite"],
  "reference.rotates": [[], "flag"],
};
export const ALIGNMENT_TENSORS: TensorTypes = {
  "alignment.rotation": [["k", "k"], "finite"],
  "alignment.shift": [["k"], "finite"],
  "alignment.largestAngle": [[], "nonNegative"],
  "alignment.meanAngle": [[], "nonNegative"],
};

export const typeOfTensor = ({ tensors }: Layout, name: string): TensorTypes[string] =>
  tensors[name] ?? OPTIONAL_TENSORS[name] ?? REFERENCE_TENSORS[name] ?? ALIGNMENT_TENSORS[name];

/** The stage that has these tensors. For a damaged file it is the nearest one, to say what is missing or extra. */
export function stageOf({ stages }: Layout, names: string[]): Stage {
  const distance = ({ tensors }: Stage): number =>
    tensors.length + names.length - 2 * tensors.filter((name) => names.includes(name)).length;
  return stages.reduce((nearest, stage) => (distance(stage) < distance(nearest) ? stage : nearest));
}
