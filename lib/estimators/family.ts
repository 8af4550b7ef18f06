// All that one kind of estimator does differently. Code outside its folder asks this, and never tests for a kind.
import type { Model } from "../engine/model";
import { type Message, PcaError } from "../errors";
import type { ModelSchema } from "../model-file/schema";
import type { LatentSettings } from "../native/tasks";

/** Each shard is fitted once, and the models are merged. */
export interface OnePassSharding {
  method: "onePass";
  /** About how large a shard's model is. */
  stateBytes(cols: number): number;
  /** How the shards' models differ from a whole one, until the last merge. */
  forShards?: Pick<ModelSchema, "plan" | "leastRows">;
}

/** Each EM iteration is one pass, whose sufficient statistics add up over the shards. */
export interface MultiPassSharding {
  method: "multiPass";
  settings(cols: number): LatentSettings;
}

/** What is doubtful about a fit that did not fail. */
export interface FitWarning {
  code:
    | "PCA_NOTHING_LEARNT"
    | "PCA_COMPONENTS_VANISHED"
    | "PCA_NOT_CONVERGED"
    | "PCA_COMPONENT_LIMIT"
    | "PCA_WILD_CELL"
    | "PCA_EMPTY_COLUMN"
    | "PCA_DWARFED_COLUMN"
    | "PCA_DOMINANT_COLUMN"
    | "PCA_GAUSSIAN_LIMITS"
    | "PCA_UNLIKE_SHARDS"
    | "PCA_PRECISION_LOST";
  message: Message;
}

export interface FinishedUpdate {
  model: Model;
  partial: boolean;
  /** The model that the estimator had until now. */
  before: Model | undefined;
}

/** A family together with valid options. */
export interface Configuration extends ModelSchema {
  readonly sharding: OnePassSharding | MultiPassSharding;
  /** Why these options allow no partialFit, merge or fit on a cluster, if they do not. */
  readonly notResumable?: Message;
  /** Why they allow no merge or fit on a cluster, even so. */
  readonly notMergeable?: Message;
  /** Set if `nComponents` cannot be held lower for a while, as the state would lose the other components for good. */
  readonly needsAllComponents?: boolean;
  /** What else to set when a reference fixes `nComponents`, which these options leave open. */
  readonly withFixedComponents?: object;
  /** Whether a sparse matrix must say what an absent cell is, as neither meaning is the usual one. */
  readonly asksForAbsent?: boolean;
  /** The options on which two models must agree to be merged. */
  readonly mergeTerms?: Record<string, unknown>;
  /** The one thing that the user most needs to hear about an update, if there is any. */
  warningFor?(update: FinishedUpdate): FitWarning | undefined;
}

export interface ModelFamily<Instance> {
  /** As in model files and `--model`. */
  readonly kind: string;
  /** The name of its class. */
  readonly name: string;
  /** Whether it takes NaN as a missing cell. */
  readonly allowsMissing: boolean;
  /** Throws if the options are not valid. */
  configure(options: unknown): Configuration;
  create(options: object): Instance;
  /** If it takes arrays that were fitted elsewhere. */
  importArrays?(arrays: object): [options: object, model: Model];
}

export const configurationOf = (model: Model): Configuration => model.configuration as Configuration;

/** Throws unless these options allow a fit in parts, which can go on from `model`. */
export function checkResumable({ notResumable }: Configuration, model?: Model): void {
  const reason = notResumable ?? model?.notResumable?.message;
  if (reason) throw new PcaError("ERR_NOT_RESUMABLE", reason);
}
