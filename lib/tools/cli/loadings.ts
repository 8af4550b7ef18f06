// --loadings: the report's tables as one, with a line for each component and variable.

import { extname } from "node:path";
import { type AnyEstimator, isCount, usageError } from "../../internal";
import { factsOf } from "../report/facts";
import { columnNames, componentColumns, largest } from "../report/variables";
import { parseNumberFlag } from "./flags";
import type { Output } from "./output";
import { csvWriter } from "./writers";

export const LOADINGS_FLAG = [
  "--loadings <csv>",
  "write the loadings, correlations, contributions and eigenvalues",
] as const;

export const TOP_FLAG = [
  "--top <n>",
  "keep only each component's n largest loadings in that file",
  parseNumberFlag,
] as const;

const NUMBERS = ["loading", "share", "cumulativeShare"];
/** The last four are numbers too, but a cell of theirs may be empty. */
const TEXTS = ["component", "variable", "correlation", "cos2", "contribution", "eigenvalue"];
const HEADER = [...TEXTS.slice(0, 2), NUMBERS[0], ...TEXTS.slice(2), ...NUMBERS.slice(1)];

const cell = (value = Number.NaN): string => (Number.isFinite(value) ? String(value) : "");

export function checkLoadingsPath(path: string | undefined, top?: number): void {
  if (top !== undefined && (!path || !isCount(top)))
    throw usageError("--top takes a count of at least 1, and needs --loadings.");
  if (!/^(\.(csv|tsv|txt))?$/i.test(extname(path ?? "")))
    throw usageError("--loadings writes text. Name a .csv or .tsv file, or - for standard output.");
}

/** Opens the file now. The function that it gives fills it, and leaves it ready to commit. */
export async function openLoadings(
  path: string,
  top?: number,
): Promise<(model: AnyEstimator) => Promise<Output[]>> {
  const places = [...NUMBERS, ...TEXTS].map((name) => HEADER.indexOf(name));
  const writer = await csvWriter(path, { columns: NUMBERS, labelNames: TEXTS, places });
  return async (model) => {
    const { shares, eigenvalues } = factsOf(model);
    const names = columnNames(model);
    let [index, cumulative] = [0, 0];
    for (const { loadings, contributions, correlations } of componentColumns(model)) {
      cumulative += shares[index];
      const kept = top ? largest(loadings.map(Math.abs), top) : [...names.keys()];
      const data = new Float64Array(kept.length * NUMBERS.length);
      for (const [row, column] of kept.entries())
        data.set([loadings[column], shares[index], cumulative], row * NUMBERS.length);
      await writer.write({ data, rows: kept.length, cols: NUMBERS.length }, [
        kept.map(() => `PC${index + 1}`),
        kept.map((column) => names[column]),
        kept.map((column) => cell(correlations?.[column])),
        kept.map((column) => cell(correlations && correlations[column] ** 2)),
        kept.map((column) => cell(contributions[column])),
        kept.map(() => cell(eigenvalues?.[index])),
      ]);
      index++;
    }
    return writer.finish();
  };
}
