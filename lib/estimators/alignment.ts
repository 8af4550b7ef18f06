// Keeps an estimator's scores in the coordinates of a reference, through every update.
import { Call, type Steps } from "../engine/call";
import { derive } from "../engine/derive";
import { ModelState } from "../engine/model-state";
import { invalidInput, message, option, quoteAll, show } from "../errors";
import { areInSameOrder } from "../input/columns";
import { flag, oneOf, optional, type Rules } from "../input/option-rules";
import type { ColumnMeaning } from "../input/view";
import type { Snapshot } from "../native/addon";
import { releaseCardUser } from "../native/cuda-users";
import type { Update } from "./calls";
import { type Configuration, configurationOf, type ModelFamily } from "./family";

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

export function driftOf(model: ModelState | undefined): Drift | undefined {
  if (!model?.has("alignment.rotation")) return undefined;
  return {
    largestAngle: model.scalar("alignment.largestAngle"),
    meanAngle: model.scalar("alignment.meanAngle"),
  };
}

/** Throws if no rotation could bring the scores of one to the other's. */
function checkAlignable(ours: Configuration, theirs: Configuration): void {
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

/** An estimator's alignment until there is a model to hold it. */
interface Pending {
  reference: Snapshot;
  meaning: ColumnMeaning;
}

/** Decides the configuration and the column meaning of each of an estimator's updates, and aligns its model. */
export class Aligner {
  /** Until there is a model, which has its own. */
  #configuration: Configuration;
  #pending: Pending | undefined;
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

  configurationFor(current: ModelState | undefined): Configuration {
    return current ? configurationOf(current) : this.#configuration;
  }

  /** With `nComponents` held at the reference's: a number that the data chose could change the scores' width. */
  configurationInForce(current: ModelState | undefined): Configuration {
    const configuration = this.configurationFor(current);
    const k = this.#holder(current)?.shapes()["reference.weights"].rows;
    if (k === undefined || configuration.fixedComponents !== undefined) return configuration;
    return this.#changed(configuration, { ...configuration.withFixedComponents, nComponents: k });
  }

  /** By which an update reads its rows. A fresh fit may have other columns, unless the options or a reference fix them. */
  meaningFor(current: ModelState | undefined, goesOn: boolean): ColumnMeaning {
    const known = current?.meaning ?? this.#pending?.meaning ?? {};
    return this.#withChosenNames(goesOn || this.isAligned(current) ? known : { absent: known.absent });
  }

  isAligned(current: ModelState | undefined): boolean {
    return this.#holder(current) !== undefined;
  }

  /** Makes a new model this estimator's. */
  adopt(model: ModelState, configuration: Configuration): ModelState {
    model.layout = configuration;
    model.meaning = this.#withChosenNames(model.meaning);
    return model;
  }

  /** The update that `alignTo` makes. Without a reference it ends the alignment. */
  *alignTo(
    call: Call,
    current: ModelState | undefined,
    reference: ModelState | undefined,
    { mode, rebase }: AlignOptions,
  ): Steps<ModelState | undefined> {
    let configuration = this.configurationFor(current);
    let meaning = this.#withChosenNames(current?.meaning ?? {});
    let holder: Snapshot | undefined;
    if (reference) {
      configuration = this.#inheriting(current, reference);
      const k = current?.stage.isFitted ? current.shapes.components.rows : configuration.fixedComponents;
      checkAlignable(configuration, configurationOf(reference));
      checkSame("columns", current?.cols ?? meaning.names?.length, reference.cols);
      checkSame("components", k, reference.shapes.components.rows);
      if (configuration.needsAllComponents)
        checkSame("components", reference.cols, reference.shapes.components.rows);
      checkSameNames(meaning.names, reference.meaning.names);
      const absent = this.family.cells.allowsMissing ? reference.meaning.absent : undefined;
      meaning = {
        ...meaning,
        names: meaning.names ?? reference.meaning.names,
        absent: meaning.absent ?? absent,
      };
      const takesOver = reference.isAligned && !rebase;
      const rotates = mode ? mode === "rotate" : !takesOver || reference.scalar("reference.rotates") === 1;
      const spec = { task: "reference", whiten: configuration.scores.whiten, rotates, takesOver } as const;
      holder = yield* derive(call, configuration, spec, [reference.snapshot]);
    }
    try {
      if (!current) {
        call.throwIfAborted();
        const before = this.#pending?.reference;
        this.#pending = holder && { reference: holder, meaning };
        this.#configuration = configuration;
        holder = before;
        return undefined;
      }
      const aligned = yield* this.#align(call, current, holder, configuration);
      aligned.meaning = meaning;
      // No rows have come, so a cursor in it still holds.
      aligned.fileMetadata = current.fileMetadata;
      return aligned;
    } finally {
      holder?.release();
    }
  }

  /** Runs an update, and aligns its model if there is a reference. */
  *through(
    call: Call,
    current: ModelState | undefined,
    update: Update,
    goesOn: boolean,
  ): Steps<ModelState | undefined> {
    const [configuration, meaning] = [this.configurationFor(current), this.meaningFor(current, goesOn)];
    const holder = this.#holder(current);
    if (!holder) {
      const model = yield* update(call, current, configuration, meaning);
      return model && this.adopt(model, configuration);
    }
    const { cols } = holder.shapes()["reference.weights"];
    const fixed = this.configurationInForce(current);
    const plan: Configuration["plan"] = (request) => {
      checkSame("columns", request.cols, cols);
      return fixed.plan(request);
    };
    const model = yield* update(call, current, { ...fixed, plan }, meaning);
    try {
      return model && (yield* this.#align(call, model, holder, configuration));
    } finally {
      model?.release();
    }
  }

  /** For a clone, made with the options that the user gave. Gives its copy of the model. */
  copyFrom(other: Aligner, model: ModelState | undefined): ModelState | undefined {
    const call = new Call(true);
    const configuration = this.#changed(other.configurationFor(model), {});
    const copyOf = (snapshot: Snapshot): Snapshot =>
      call.runSync(derive(call, configuration, { task: "copy" }, [snapshot]));
    if (!model) {
      this.#configuration = configuration;
      this.#pending = other.#pending && { ...other.#pending, reference: copyOf(other.#pending.reference) };
      return undefined;
    }
    const copy = new ModelState(copyOf(model.snapshot), model.device, configuration, model.meaning);
    copy.fileMetadata = model.fileMetadata;
    return this.adopt(copy, configuration);
  }

  dispose(): void {
    this.#pending?.reference.release();
    this.#pending = undefined;
    for (const { options } of [this.initial, ...this.#made.values()]) releaseCardUser(options);
  }

  #withChosenNames(meaning: ColumnMeaning): ColumnMeaning {
    const names = this.initial.options.featureNames;
    return names ? { ...meaning, names, areChosen: true } : { ...meaning, areChosen: false };
  }

  /** With the reference's value for each option that the user left out, and that has not shaped a model yet. */
  #inheriting(current: ModelState | undefined, reference: ModelState): Configuration {
    const configuration = this.configurationFor(current);
    const { scores } = configurationOf(reference);
    const inherited: Record<string, unknown> = current
      ? { whiten: scores.whiten, normalize: scores.normalize }
      : { ...scores };
    // Where the data would choose the number, it is held only while the alignment lasts.
    const isHeld = this.initial.fixedComponents === undefined && !this.initial.needsAllComponents;
    if (!current && !isHeld) inherited.nComponents = reference.shapes.components.rows;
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

  #holder(current: ModelState | undefined): Snapshot | undefined {
    if (!current) return this.#pending?.reference;
    return current.isAligned ? current.snapshot : undefined;
  }

  *#align(
    call: Call,
    model: ModelState,
    holder: Snapshot | undefined,
    configuration: Configuration,
  ): Steps<ModelState> {
    const spec = { task: "align", whiten: configuration.scores.whiten } as const;
    const snapshot = yield* derive(
      call,
      configuration,
      spec,
      holder ? [model.snapshot, holder] : [model.snapshot],
    );
    return this.adopt(new ModelState(snapshot, model.device, configuration, model.meaning), configuration);
  }
}
