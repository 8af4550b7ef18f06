// The update that folds one model into another.
import type { Call, Steps } from "../../engine/call";
import { derive } from "../../engine/derive";
import { mergeModels } from "../../engine/fit";
import { ModelState } from "../../engine/model-state";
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

/** The caller releases the result. */
function* inOrderOf(call: Call, names: readonly string[] | undefined, model: ModelState): Steps<ModelState> {
  const own = model.meaning.names;
  if (!names || !own || areInSameOrder(names, own)) return model.retain();
  const order = findOrder(names, own);
  if (!order) {
    throw invalidInput(
      `Cannot merge models whose featureNames differ: ${quoteAll(names)} here, and ${quoteAll(own)} in the other.`,
    );
  }
  const configuration = configurationOf(model);
  const spec = { task: "reorder", order: Float64Array.from(order) } as const;
  return new ModelState(yield* derive(call, configuration, spec, [model.snapshot]), "cpu", configuration);
}

export function merging(checkpoint: Promise<ModelState | undefined>): Update {
  return function* (call, ours, configuration, meaning) {
    const theirs = yield* call.waitFor(checkpoint);
    checkResumable(configuration, ours);
    if (!theirs) return undefined;
    checkMergeTerms(configuration, configurationOf(theirs));
    checkResumable(configurationOf(theirs), theirs);
    const cols = ours?.cols ?? meaning.names?.length ?? theirs.cols;
    if (cols !== theirs.cols)
      throw invalidInput(`Cannot merge a model of ${theirs.cols} columns into one of ${cols}.`);
    const ordered = yield* inOrderOf(call, meaning.names, theirs);
    try {
      return yield* mergeModels(call, configuration, ours ? [ours, ordered] : [ordered], {
        names: meaning.names ?? theirs.meaning.names,
        absent: meaning.absent ?? theirs.meaning.absent,
      });
    } finally {
      ordered.release();
    }
  };
}
