// What each kind of estimator makes of a shard, and how those states merge. No bytes stand for no rows.
import type { Call, Steps } from "../call";
import type { EstimatorRecipe } from "../estimator";
import { type FitPlan, fitModel, fitState, mergeModels, type Recipe } from "../fitting";
import {
  iterationFlopsPerRow,
  type LogisticOptions,
  STEPWISE_E_STEPS,
  totalsLength,
} from "../logistic-recipe";
import type { Model } from "../model";
import { modelFromBytes } from "../model-file/decode";
import { modelToBytes } from "../model-file/encode";
import type { Settings } from "../native";
import type { Input } from "../source";
import { invalidInput } from "../table";
import { ownerOf, type Plan, toBytes, toDoubles } from "./protocol";

export interface State {
  bytes: Buffer;
  rows: number;
}

const NO_ROWS: State = { bytes: Buffer.alloc(0), rows: 0 };
/** A PCA is decomposed once, after the last merge. */
const UNDECOMPOSED: Settings = { summaryOnly: true };

export function checkWidth(cols: number, { columns }: Plan): void {
  if (!columns || cols === columns.count) return;
  throw invalidInput(`it has ${cols} columns, but ${ownerOf(columns)} has ${columns.count}.`);
}

/** Takes any number of rows: only all the shards together must have enough. */
function shardRecipe({ options }: Recipe, plan: Plan, planFit: (cols: number) => FitPlan): Recipe {
  return {
    options: { ...options, featureNames: undefined },
    plan({ cols }) {
      checkWidth(cols, plan);
      return planFit(cols);
    },
    checkRows() {},
  };
}

function* toState(call: Call, recipe: EstimatorRecipe, model: Model | undefined): Steps<State> {
  if (!model) return NO_ROWS;
  try {
    return { bytes: yield* call.waitFor(modelToBytes(recipe, model)), rows: model.nSamplesSeen };
  } finally {
    model.release();
  }
}

export function* fitShard(call: Call, recipe: EstimatorRecipe, plan: Plan, input: Input): Steps<State> {
  const summarise = shardRecipe(recipe, plan, (cols) => {
    const fit = recipe.plan({ cols, reopens: false, partial: false });
    return { ...fit, settings: { ...fit.settings, ...UNDECOMPOSED } };
  });
  return yield* toState(call, recipe, yield* fitModel(call, summarise, input, true));
}

/** The model of all the rows in these states, or nothing if they have none. */
export function* joinStates(
  call: Call,
  recipe: EstimatorRecipe,
  states: Iterable<Promise<Buffer> | Buffer>,
  settings?: Settings,
): Steps<Model | undefined> {
  // An undecomposed PCA has no attributes, however many rows it has seen.
  const stored = recipe.kind === "pca" ? { ...recipe, leastRows: Infinity } : recipe;
  const models: Model[] = [];
  try {
    for (const state of states) {
      const bytes = yield* call.waitFor(state);
      if (bytes.length > 0) models.push(yield* call.waitFor(modelFromBytes(stored, bytes)));
    }
    return models.length > 0 ? yield* mergeModels(call, recipe, models, settings) : undefined;
  } finally {
    for (const model of models) model.release();
  }
}

export function* mergeFits(
  call: Call,
  recipe: EstimatorRecipe,
  states: Iterable<Promise<Buffer>>,
): Steps<State> {
  return yield* toState(call, recipe, yield* joinStates(call, recipe, states, UNDECOMPOSED));
}

/** The last of LogisticPCA's totals is the number of rows. */
export const rowsIn = (totals: Float64Array): number => totals.at(-1) ?? 0;

/** One E-step of LogisticPCA. */
export function* tallyShard(
  call: Call,
  recipe: EstimatorRecipe,
  plan: Plan,
  input: Input,
  parameters: Float64Array,
): Steps<State> {
  const { nComponents } = recipe.options as LogisticOptions;
  const tally = shardRecipe(recipe, plan, (cols) => ({
    settings: { task: "logisticTally", nComponents, parameters, assess: plan.assess },
    flopsPerRow: iterationFlopsPerRow(nComponents, cols) * STEPWISE_E_STEPS,
  }));
  const result = yield* fitState(call, tally, input, true);
  if (!result) return NO_ROWS;
  const totals = new Float64Array(totalsLength(nComponents, parameters.length / (nComponents + 1)));
  result.snapshot.read("totals", 0, totals);
  result.snapshot.release();
  return { bytes: toBytes(totals), rows: rowsIn(totals) };
}

export function* addTallies(call: Call, states: Iterable<Promise<Buffer>>): Steps<State> {
  let sum: Float64Array = new Float64Array(0);
  for (const state of states) {
    const totals = toDoubles(yield* call.waitFor(state));
    if (sum.length === 0) sum = totals;
    else for (let i = 0; i < totals.length; i++) sum[i] += totals[i];
  }
  return { bytes: toBytes(sum), rows: rowsIn(sum) };
}
