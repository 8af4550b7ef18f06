import type { Command } from "commander";
import { type AnyEstimator, usageError } from "../../../internal";
import { count, percent, plural } from "../../report/format";
import { afterLabels, applyModel, type RowProcessor } from "../apply-model";
import { kindsWith } from "../estimator-flags";
import { parseNumberFlag } from "../flags";
import { addOnMissingFlag } from "../on-missing";

const NUMBERS = ["t2", "q", "t2Exceeded", "qExceeded"];

const EXAMPLES = `
Examples:
  pca-native diagnose sensors.model today.csv -o checked.csv
  pca-native diagnose sensors.model today.csv --alpha 0.001 | head`;

const rounded = (limit: number): number => Number(limit.toPrecision(6));

async function diagnosing(
  model: AnyEstimator,
  alpha: number | undefined,
  signal: AbortSignal,
): Promise<RowProcessor> {
  if (!("diagnose" in model)) {
    const kinds = kindsWith("diagnose").join(" or ");
    throw usageError(
      `diagnose needs a model fitted with --model ${kinds}, but this one is ${model.family.name}.`,
    );
  }
  // The limits need no rows, so a bad --alpha shows before anything is read or written.
  const noRows = { data: new Float64Array(), rows: 0, cols: model.nFeaturesIn };
  const { t2Limit, qLimit } = await model.diagnose(noRows, { alpha }, { signal });
  const tally = { rows: 0, t2: 0, q: 0, either: 0 };
  let names: readonly string[];

  return {
    columnsFor(table) {
      names = table.named ? table.columns : (model.featureNames ?? table.columns);
      const { labelNames, places } = afterLabels(table, NUMBERS);
      return { columns: NUMBERS, labelNames: [...labelNames, "worstColumn"], places: [...places, 2] };
    },
    async apply(input) {
      const { t2, q, worstColumn } = await model.diagnose(input, { alpha }, { signal });
      const [rows, cols] = [input.rows, NUMBERS.length];
      const data = new Float64Array(rows * cols);
      for (let row = 0; row < rows; row++) {
        const [t2Exceeded, qExceeded] = [Number(t2[row] > t2Limit), Number(q[row] > qLimit)];
        data.set([t2[row], q[row], t2Exceeded, qExceeded], row * cols);
        tally.t2 += t2Exceeded;
        tally.q += qExceeded;
        tally.either += t2Exceeded | qExceeded;
      }
      tally.rows += rows;
      return {
        matrix: { data, rows, cols },
        labels: [Array.from(worstColumn, (column) => names[column] ?? "")],
      };
    },
    conclusion: () =>
      `flagged ${count(tally.either)} of ${plural(tally.rows, "row")} (${percent(tally.either / (tally.rows || 1))}): ` +
      `${count(tally.t2)} with t2 above ${rounded(t2Limit)}, and ${count(tally.q)} with q above ${rounded(qLimit)}.`,
  };
}

export function addDiagnose(program: Command, signal: AbortSignal): void {
  const command = program
    .command("diagnose")
    .description("find the rows that do not suit a model, and the column to blame")
    .option(
      "--alpha <share>",
      "the share of clean rows that exceed each limit (default: 0.01)",
      parseNumberFlag,
    )
    .addHelpText("after", EXAMPLES);
  applyModel(addOnMissingFlag(command), signal, (model) =>
    diagnosing(model, command.opts<{ alpha?: number }>().alpha, signal),
  );
}
