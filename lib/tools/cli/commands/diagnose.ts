import { type Command, Option } from "commander";
import { type AnyEstimator, usageError } from "../../../internal";
import { count, percent, plural } from "../../report/format";
import { applyModel, type RowProcessor } from "../apply-model";
import { kindsWith } from "../estimator-flags";
import { parseNumberFlag } from "../flags";
import { addOnMissingFlag } from "../on-missing";

const NUMBERS = ["t2", "q", "t2Exceeded", "qExceeded"];

const EXAMPLES = `
Examples:
  pca-native diagnose sensors.model today.csv -o checked.csv
  pca-native diagnose sensors.model today.csv --alpha 0.001 | head`;

const rounded = (limit: number): number => Number(limit.toPrecision(6));

interface DiagnoseFlags {
  alpha?: number;
  limits?: "data" | "gaussian";
  flagged?: boolean;
  contributions?: boolean;
}

export function requireDiagnose(
  model: AnyEstimator,
  command: string,
): Extract<AnyEstimator, { diagnose: unknown }> {
  if ("diagnose" in model) return model;
  const kinds = kindsWith("diagnose").join(" or ");
  throw usageError(
    `${command} needs a model fitted with --model ${kinds}, but this one is ${model.family.name}.`,
  );
}

async function diagnosing(
  given: AnyEstimator,
  flags: DiagnoseFlags,
  signal: AbortSignal,
): Promise<RowProcessor> {
  const model = requireDiagnose(given, "diagnose");
  const options = { alpha: flags.alpha, limits: flags.limits, contributions: flags.contributions };
  // The limits need no rows, so a bad --alpha shows before anything is read or written.
  const noRows = { data: new Float64Array(), rows: 0, cols: model.nFeaturesIn };
  const { t2Limit, qLimit } = await model.diagnose(noRows, options, { signal });
  const tally = { rows: 0, t2: 0, q: 0, either: 0 };
  let [names, columns]: (readonly string[])[] = [[], NUMBERS];

  return {
    skipsMissing: true,
    columnsFor(table) {
      names = table.named ? table.columns : (model.featureNames ?? table.columns);
      const more = [
        ...(flags.flagged ? ["flagged"] : []),
        ...(flags.contributions ? names.map((name) => `share_${name}`) : []),
      ];
      columns = [...NUMBERS, ...more];
      const { labelNames } = table;
      const places = [...NUMBERS.map(() => 1), ...more.map(() => 3), ...labelNames.map(() => 0), 2];
      return { columns, labelNames: [...labelNames, "worstColumn"], places };
    },
    async apply(input) {
      const { t2, q, worstColumn, flagged, contributions } = await model.diagnose(input, options, { signal });
      const [rows, cols, d] = [input.rows, columns.length, model.nFeaturesIn];
      const data = new Float64Array(rows * cols);
      for (let row = 0; row < rows; row++) {
        const [t2Exceeded, qExceeded] = [Number(t2[row] > t2Limit), Number(q[row] > qLimit)];
        data.set(
          [t2[row], q[row], t2Exceeded, qExceeded, ...(flags.flagged ? [flagged[row]] : [])],
          row * cols,
        );
        if (contributions)
          data.set(contributions.data.subarray(row * d, (row + 1) * d), (row + 1) * cols - d);
        tally.t2 += t2Exceeded;
        tally.q += qExceeded;
        tally.either += flags.flagged ? flagged[row] : t2Exceeded | qExceeded;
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
    .addOption(
      new Option("--limits <source>", "take them from the data (the default), or from formulas").choices([
        "data",
        "gaussian",
      ]),
    )
    .option("--flagged", "add one alarm, which that share of clean rows raises")
    .option("--contributions", "add each column's share of the blame")
    .addHelpText("after", EXAMPLES);
  applyModel(addOnMissingFlag(command), signal, (model) =>
    diagnosing(model, command.opts<DiagnoseFlags>(), signal),
  );
}
