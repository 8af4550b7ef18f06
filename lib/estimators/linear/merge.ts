// The update that folds one model into another.
import type { Call, Steps } from "../../engine/call";
import { mergeModels } from "../../engine/fit";
import { derive } from "../../engine/job";
import type { Model } from "../../engine/model";
import { invalidInput, message, option, quoteAll, show } from "../../errors";
import { areInSameOrder, findOrder } from "../../input/columns";
import type { Update } from "../calls";
import { type Configuration, checkResumable, configurationOf } from "../family";

export function checkMergeTerms(ours: Configuration, theirs: Configuration): void {
  const refusal = ours.notMergeable ?? theirs.notMergeable;
  if (refusal) throw invalidInput(refusal);
  for (const [name, value] of Object.entries(ours.mergeTerms ?? {})) {
    if (value === theirs.mergeTerms?.[name]) continue;
    throw invalidInput(
      message`Cannot merge a model with ${option(name)} ${show(theirs.mergeTerms?.[name])} into one with ${show(value)}.`,
    );
  }
}

function* inOrderOf(call: Call, names: readonly string[] | undefined, model: Model): Steps<Model> {
  const own = model.meaning.names;
  if (!names || !own || areInSameOrder(names, own)) return model.share();
  const order = findOrder(names, own);
  if (!order) {
    throw invalidInput(
      `Cannot merge models whose featureNames differ: ${quoteAll(names)} here, and ${quoteAll(own)} in the other.`,
    );
  }
  return yield* derive(
    call,
    model.configuration.options,
    { task: "reorder", order: Float64Array.from(order) },
    [model],
  );
}

export function merging(checkpoint: Promise<Model | undefined>): Update {
  return function* (call, ours, configuration, meaning) {
    const theirs = yield* call.waitFor(checkpoint);
    checkResumable(configuration, ours);
    if (!theirs) return undefined;
    checkMergeTerms(configuration, configurationOf(theirs));
    checkResumable(configurationOf(theirs), theirs);
    const cols = ours?.cols ?? meaning.names?.length ?? theirs.cols;
    if (cols !== theirs.cols)
      throw invalidInput(`Cannot merge a model of ${theirs.cols} columns into one of ${cols}.`);
    using ordered = yield* inOrderOf(call, meaning.names, theirs);
    const joint = {
      names: meaning.names ?? theirs.meaning.names,
      absent: meaning.absent ?? theirs.meaning.absent,
      categories: meaning.categories ?? theirs.meaning.categories,
    };
    return Object.assign(yield* mergeModels(call, configuration, ours ? [ours, ordered] : [ordered], joint), {
      meaning: joint,
    });
  };
}
