// Cross-validation of LogisticPCA's nComponents, over cells rather than rows.
import { Call, type CallOptions, type Steps } from "./call";
import { fitModel } from "./fitting";
import {
  type LogisticOptions,
  type LogisticPCAOptions,
  logisticRecipe,
  logisticRules,
} from "./logistic-recipe";
import type { FloatArray } from "./matrix";
import type { Model } from "./model";
import { isCount, parseOptions, rule } from "./options";
import { readModel } from "./reading";
import { tableInput } from "./source";
import { invalidInput, type Table, toTable } from "./table";

export interface SelectionOptions extends Omit<LogisticPCAOptions, "nComponents" | "init"> {
  candidates: readonly number[];
}

export interface Selection {
  /** The candidate with the lowest log-loss. */
  best: number;
  scores: { nComponents: number; logLoss: number; standardError: number }[];
}

/** Each repeat hides a different tenth of the cells. */
const REPEATS = 5;
const SHARES = 10;

const { nComponents: _count, init: _start, ...fitRules } = logisticRules;
const rules = {
  ...fitRules,
  candidates: rule<number[]>(
    "a list of one or more integers of at least 1",
    (value) => Array.isArray(value) && value.length > 0 && value.every(isCount),
  ),
};

/** A hash of the cell's position, so that no mask needs to be stored. */
function shareOf(cell: number, seed: number): number {
  let hash = Math.imul(cell ^ Math.imul(seed + 1, 0x9e3779b1), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
  hash = Math.imul(hash ^ (hash >>> 13), 0x27d4eb2f);
  return ((hash ^ (hash >>> 16)) >>> 0) % SHARES;
}

function withCellsHidden(table: Table, isHidden: (cell: number) => boolean): Table {
  const { rows, cols } = table;
  const copyTo = (out: FloatArray, first: number, count: number): void => {
    table.copyTo(out, first, count);
    for (let at = 0; at < count * cols; at++) {
      // A cell out of range stays, for the fit to report.
      if (out[at] >= 0 && out[at] <= 1 && isHidden(first * cols + at)) out[at] = Number.NaN;
    }
  };
  return { rows, cols, hasFloat32Rows: () => false, view: () => undefined, copyTo };
}

function* heldOutLogLoss(call: Call, options: LogisticOptions, table: Table, repeat: number): Steps<number> {
  const isHidden = (cell: number): boolean => shareOf(cell, options.seed) === repeat;
  const shown = withCellsHidden(table, isHidden);
  const recipe = logisticRecipe(options);
  const model = (yield* fitModel(call, recipe, tableInput(shown), false)) as Model;
  const plan = recipe.planRead("predictProba", options.nComponents, table.cols);
  const [{ data: probabilities }] = yield* readModel(call, options, model, plan, shown);
  model.release();

  const row = new Float64Array(table.cols);
  let loss = 0;
  let cells = 0;
  for (let i = 0; i < table.rows; i++) {
    table.copyTo(row, i, 1);
    for (const [j, truth] of row.entries()) {
      if (Number.isNaN(truth) || !isHidden(i * table.cols + j)) continue;
      const p = Math.min(Math.max(probabilities[i * table.cols + j], 1e-15), 1 - 1e-15);
      loss -= truth * Math.log(p) + (1 - truth) * Math.log1p(-p);
      cells++;
    }
    yield* call.breathe();
  }
  if (cells === 0)
    throw invalidInput(`A ${table.rows} × ${table.cols} matrix has too few observed cells to hide some.`);
  return loss / cells;
}

export async function selectComponents(
  X: unknown,
  given: SelectionOptions,
  callOptions?: CallOptions,
): Promise<Selection> {
  const { candidates, ...options } = parseOptions<
    Omit<LogisticOptions, "nComponents" | "init"> & { candidates: number[] }
  >("selectComponents", rules, given);
  const table = toTable(X, { firstRow: 0, names: options.featureNames });
  const call = new Call(false, callOptions);
  // One iteration here is a whole fit.
  const { onProgress } = call;
  call.onProgress = undefined;

  const scores: Selection["scores"] = [];
  // The largest goes first, so that one that does not suit the data is refused at once.
  for (const nComponents of [...new Set(candidates)].sort((a, b) => b - a)) {
    const losses: number[] = [];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      losses.push(
        await call.run(heldOutLogLoss(call, { ...options, nComponents, init: "svd" }, table, repeat)),
      );
      onProgress?.({
        done: scores.length * REPEATS + repeat + 1,
        total: new Set(candidates).size * REPEATS,
        unit: "iterations",
      });
    }
    const logLoss = losses.reduce((a, b) => a + b) / REPEATS;
    const variance = losses.reduce((sum, loss) => sum + (loss - logLoss) ** 2, 0) / (REPEATS - 1);
    scores.push({ nComponents, logLoss, standardError: Math.sqrt(variance / REPEATS) });
  }
  const best = scores.reduce((a, b) => (b.logLoss <= a.logLoss ? b : a)).nComponents;
  scores.sort((a, b) => candidates.indexOf(a.nComponents) - candidates.indexOf(b.nComponents));
  return { best, scores };
}
