// --loadings: the report's tables as one, with a line for each component and variable.

import { extname } from "node:path";
import { type AnyEstimator, usageError } from "../../internal";
import { factsOf } from "../report/facts";
import { columnNames, componentColumns } from "../report/variables";
import type { Output } from "./output";
import { csvWriter } from "./writers";

export const LOADINGS_FLAG = [
  "--loadings <csv>",
  "write the loadings, correlations, contributions and eigenvalues",
] as const;

const NUMBERS = ["loading", "share", "cumulativeShare"];
/** The last four are numbers too, but a cell of theirs may be empty. */
const TEXTS = ["component", "variable", "correlation", "cos2", "contribution", "eigenvalue"];
const HEADER = [...TEXTS.slice(0, 2), NUMBERS[0], ...TEXTS.slice(2), ...NUMBERS.slice(1)];

const cell = (value = Number.NaN): string => (Number.isFinite(value) ? String(value) : "");

export function checkLoadingsPath(path: string | undefined): void {
  if (!/^(\.(csv|tsv|txt))?$/i.test(extname(path ?? "")))
    throw usageError("--loadings writes text. Name a .csv or .tsv file, or - for standard output.");
}

/** Opens the file now. The function that it gives fills it, and leaves it ready to commit. */
export async function openLoadings(path: string): Promise<(model: AnyEstimator) => Promise<Output[]>> {
  const places = [...NUMBERS, ...TEXTS].map((name) => HEADER.indexOf(name));
  const writer = await csvWriter(path, { columns: NUMBERS, labelNames: TEXTS, places });
  return async (model) => {
    const { shares, eigenvalues } = factsOf(model);
    const names = [...columnNames(model)];
    const data = new Float64Array(names.length * NUMBERS.length);
    let [index, cumulative] = [0, 0];
    for (const { loadings, contributions, correlations } of componentColumns(model)) {
      cumulative += shares[index];
      for (const [row, loading] of loadings.entries())
        data.set([loading, shares[index], cumulative], row * NUMBERS.length);
      await writer.write({ data, rows: names.length, cols: NUMBERS.length }, [
        names.map(() => `PC${index + 1}`),
        names,
        names.map((_, row) => cell(correlations?.[row])),
        names.map((_, row) => cell(correlations && correlations[row] ** 2)),
        names.map((_, row) => cell(contributions[row])),
        names.map(() => cell(eigenvalues?.[index])),
      ]);
      index++;
    }
    return writer.finish();
  };
}
