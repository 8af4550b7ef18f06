// Keeps an estimator's scores in the coordinates of a reference, through every update.
import { Call, type Steps } from "../engine/call";
import { derive } from "../engine/job";
import type { Model } from "../engine/model";
import { invalidInput, message, option, quoteAll, show } from "../errors";
import { areInSameOrder } from "../input/columns";
import { flag, oneOf, optional, type Rules } from "../input/option-rules";
import type { ColumnMeaning } from "../input/view";
import { releaseCardUser } from "../native/cuda-users";
import type { Update } from "./calls";
import { type Configuration, configurationOf, type ModelFamily } from "./family";
import { type RotationOption, rotated } from "./rotation";

export interface AlignOptions {
  /** `"rotate"`, the default, turns the scores about the reference's origin. `"match"` only reorders axes and flips signs. */
  mode?: "rotate" | "match";
  /** `true` starts from the coordinates that an aligned reference has now, and not from its own reference. */
  rebase?: boolean;
}

/** The principal angles between a model's components and its reference's, in radians. */
export interface Drift {
  largestAngle: number;
  meanAngle: number;
}

export const alignRules: Rules<AlignOptions> = {
  mode: optional(oneOf("rotate", "match")),
  rebase: optional(flag),
};

/** The options that decide what a score means. */
const SCORE_OPTIONS = ["center", "scale", "whiten", "normalize"] as const;

export function driftOf(model: Model | undefined): Drift | undefined {
  if (!model?.has("alignment.rotation")) return undefined;
  return {
    largestAngle: model.scalar("alignment.largestAngle"),
    meanAngle: model.scalar("alignment.meanAngle"),
  };
}

/** Throws if no rotation could bring the scores of one to the other's. */
function checkAlignable(
  current: Model | undefined,
  ours: Configuration,
  { names }: ColumnMeaning,
  reference: Model,
): void {
  const theirs = configurationOf(reference);
  if (ours.scores.ofBinaryCells !== theirs.scores.ofBinaryCells) {
    throw invalidInput(
      "A LogisticPCA can be aligned only with another: its scores are in the units of logits.",
    );
  }
  for (const name of SCORE_OPTIONS) {
    if (ours.scores[name] === theirs.scores[name]) continue;
    throw invalidInput(
      message`Cannot align a model with ${option(name)} ${show(ours.scores[name])} to one with ${show(theirs.scores[name])}: \
their scores mean different things.`,
    );
  }
  checkSame("columns", current?.cols ?? names?.length, reference.cols);
  checkSame(
    "components",
    current?.isFitted ? current.nComponents : ours.fixedComponents,
    reference.nComponents,
  );
  if (ours.needsAllComponents) checkSame("components", reference.cols, reference.nComponents);
  checkSameNames(names, reference.meaning.names);
}

/** The tensors that fix the coordinates of the reference's scores, or those that it is itself aligned to. */
function coordinatesOf(
  call: Call,
  { options, scores }: Configuration,
  reference: Model,
  { mode, rebase }: AlignOptions,
): Steps<Model> {
  const takesOver = reference.referenceComponents !== undefined && !rebase;
  const rotates = mode ? mode === "rotate" : !takesOver || reference.scalar("reference.rotates") === 1;
  return derive(call, options, { task: "reference", whiten: scores.whiten, rotates, takesOver }, [reference]);
}

function checkSameNames(ours: readonly string[] | undefined, theirs: readonly string[] | undefined): void {
  if (!ours || !theirs || areInSameOrder(ours, theirs)) return;
  throw invalidInput(
    `Cannot align models whose featureNames differ: ${quoteAll(ours)} here, and ${quoteAll(theirs)} in the reference. ` +
      "If only their order does, align before the fit, which then reads the columns by name.",
  );
}

function checkSame(what: string, ours: number | undefined, theirs: number): void {
  if (ours === undefined || ours === theirs) return;
  throw invalidInput(
    `The reference has ${theirs} ${what}, so the model cannot have ${ours} and be aligned to it. ` +
      "Use a reference of the same shape, or none.",
  );
}

/** Decides the configuration and the column meaning of each of an estimator's updates, and aligns its model. */
export class Aligner {
  /** Until there is a model, which has its own. */
  #configuration: Configuration;
  /** The reference, with the meaning of its columns, until there is a model to hold it. */
  #pending: Model | undefined;
  /** Each that has been made for this estimator, by the changes to its options. They count as users of a card. */
  readonly #made = new Map<string, Configuration>();

  constructor(
    private readonly family: ModelFamily<unknown>,
    private readonly initial: Configuration,
    /** The names of the options that the user set. */
    readonly given: readonly string[],
  ) {
    this.#configuration = initial;
  }

  configurationFor(current: Model | undefined): Configuration {
    return current ? configurationOf(current) : this.#configuration;
  }

  /** With `nComponents` held at the reference's: a number that the data chose could change the scores' width. */
  configurationInForce(current: Model | undefined): Configuration {
    const configuration = this.configurationFor(current);
    const k = this.#holder(current)?.referenceComponents;
    if (k === undefined || configuration.fixedComponents !== undefined) return configuration;
    return this.#changed(configuration, { ...configuration.withFixedComponents, nComponents: k });
  }

  /** By which an update reads its rows. A fresh fit may have other columns, unless the options or a reference fix them. */
  meaningFor(current: Model | undefined, goesOn: boolean): ColumnMeaning {
    const known = (current ?? this.#pending)?.meaning ?? {};
    return this.#withChosenNames(goesOn || this.#holder(current) ? known : { absent: known.absent });
  }

  /** Makes a new model this estimator's. */
  adopt(model: Model, configuration: Configuration): Model {
    model.configuration = configuration;
    model.meaning = this.#withChosenNames(model.meaning);
    return model;
  }

  /** The update that `alignTo` makes. Without a reference it ends the alignment. */
  *alignTo(
    call: Call,
    current: Model | undefined,
    reference: Model | undefined,
    how: AlignOptions,
  ): Steps<Model | undefined> {
    const configuration = reference ? this.#inheriting(current, reference) : this.configurationFor(current);
    const own = this.#withChosenNames(current?.meaning ?? {});
    if (reference) checkAlignable(current, configuration, own, reference);
    using holder = reference && (yield* coordinatesOf(call, configuration, reference, how));
    const absent = this.family.allowsMissing ? reference?.meaning.absent : undefined;
    const meaning = {
      ...own,
      names: own.names ?? reference?.meaning.names,
      absent: own.absent ?? absent,
      categories: own.categories ?? reference?.meaning.categories,
    };
    if (current) {
      // No rows have come, so a cursor in its metadata still holds.
      return Object.assign(yield* this.#align(call, current, holder, configuration), {
        meaning,
        fileMetadata: current.fileMetadata,
      });
    }
    this.#pending?.[Symbol.dispose]();
    this.#pending = holder && Object.assign(holder.share(), { meaning });
    this.#configuration = configuration;
    return undefined;
  }

  /** Runs an update, and aligns its model if there is a reference. */
  *through(
    call: Call,
    current: Model | undefined,
    update: Update,
    goesOn: boolean,
  ): Steps<Model | undefined> {
    const [configuration, meaning] = [this.configurationFor(current), this.meaningFor(current, goesOn)];
    const holder = this.#holder(current);
    if (!holder) {
      const model = yield* rotated(call, yield* update(call, current, configuration, meaning), configuration);
      return model && this.adopt(model, configuration);
    }
    const fixed = this.configurationInForce(current);
    const plan: Configuration["plan"] = (request) => {
      checkSame("columns", request.cols, holder.cols);
      return fixed.plan(request);
    };
    using model = yield* rotated(
      call,
      yield* update(call, current, { ...fixed, plan, mergeTerms: configuration.mergeTerms }, meaning),
      configuration,
    );
    return model && (yield* this.#align(call, model, holder, configuration));
  }

  /** For a clone, made with the options that the user gave. Gives its copy of the model. */
  copyFrom(other: Aligner, model: Model | undefined): Model | undefined {
    this.#configuration = this.#changed(other.configurationFor(model), {});
    if (!model) {
      this.#pending = other.#pending?.share();
      return undefined;
    }
    const [call, { device, meaning, fileMetadata }] = [new Call(true), model];
    const copy = call.runSync(derive(call, this.#configuration.options, { task: "copy" }, [model]));
    return this.adopt(Object.assign(copy, { device, meaning, fileMetadata }), this.#configuration);
  }

  dispose(): void {
    this.#pending?.[Symbol.dispose]();
    this.#pending = undefined;
    for (const { options } of [this.initial, ...this.#made.values()]) releaseCardUser(options);
  }

  #withChosenNames(meaning: ColumnMeaning): ColumnMeaning {
    const names = this.initial.options.featureNames;
    return names ? { ...meaning, names, areChosen: true } : { ...meaning, areChosen: false };
  }

  /** With the reference's value for each option that the user left out, and that has not shaped a model yet. */
  #inheriting(current: Model | undefined, reference: Model): Configuration {
    const configuration = this.configurationFor(current);
    const { scores } = configurationOf(reference);
    const inherited: Record<string, unknown> = current
      ? { whiten: scores.whiten, normalize: scores.normalize }
      : { ...scores, rotation: (configurationOf(reference).options as RotationOption).rotation };
    // Where the data would choose the number, it is held only while the alignment lasts.
    const isHeld = this.initial.fixedComponents === undefined && !this.initial.needsAllComponents;
    if (!current && !isHeld) inherited.nComponents = reference.nComponents;
    const isOpen = ([name]: [string, unknown]): boolean =>
      name in configuration.options && !this.given.includes(name);
    return this.#changed(configuration, Object.fromEntries(Object.entries(inherited).filter(isOpen)));
  }

  #changed({ options }: Configuration, changes: object): Configuration {
    const changed = Object.entries({ ...options, ...changes });
    // Options that are arrays never change.
    const key = JSON.stringify(changed.filter(([, value]) => typeof value !== "object"));
    const configuration = this.#made.get(key) ?? this.family.configure(Object.fromEntries(changed));
    this.#made.set(key, configuration);
    return configuration;
  }

  #holder(current: Model | undefined): Model | undefined {
    if (!current) return this.#pending;
    return current.referenceComponents ? current : undefined;
  }

  *#align(call: Call, model: Model, holder: Model | undefined, configuration: Configuration): Steps<Model> {
    const spec = { task: "align", whiten: configuration.scores.whiten } as const;
    const aligned = yield* derive(call, configuration.options, spec, holder ? [model, holder] : [model]);
    return this.adopt(
      Object.assign(aligned, { device: model.device, meaning: model.meaning }),
      configuration,
    );
  }
}
