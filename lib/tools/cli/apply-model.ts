// Code shared by the commands that stream a file through a saved model.

import type { Command } from "commander";
import {
  type AnyEstimator,
  type LoadOptions,
  type Matrix,
  type Message,
  message,
  type NumericArray,
  quoteAll,
  usageError,
} from "../../internal";
import { CELL_RULES } from "../io/table/cell-rule";
import { checkAbsent } from "../io/table/checked";
import { allowingMissing, describeHandled, type LabelledRows, MissingHandler } from "../io/table/gaps";
import { type ReadOptions, suggest } from "../io/table/options";
import { isSparse, type Rows, sliceRows } from "../io/table/rows";
import type { OpenTable } from "../io/table/table";
import { rowsPerChunk } from "../io/table/table";
import { count, plural } from "../report/format";
import { addDeviceFlags, addReadingFlags, type ReadingFlags, readOptionsFrom } from "./flags";
import { displayName, expectedBy, loadModel, openChecked } from "./inputs";
import { type OnMissingFlag, onMissingFor, strategyForNewRows } from "./on-missing";
import { checkDistinct, Output } from "./output";
import { Terminal } from "./terminal";
import { checkTableOutput, csvWriter, isNpy, labelsPathFor, npyWriter, type OutputColumns } from "./writers";

interface ApplyFlags extends ReadingFlags, LoadOptions, OnMissingFlag {
  output: string;
}

/** How a command turns a table's rows into output. */
export interface RowProcessor {
  columnsFor(table: OpenTable): OutputColumns;
  /** Its `labels` are columns of text that follow the table's own. `sources` has each line's row, unless every row gives one. `ownLabels` replace the table's. */
  apply(
    rows: Rows,
    labels: string[][],
  ): Promise<{
    matrix: Matrix<NumericArray>;
    ownLabels?: string[][];
    labels?: string[][];
    sources?: number[];
  }>;
  /** The most numbers that a row gives, if that is more than one line's. */
  numbersPerRow?: number;
  /** Whether it leaves missing cells out by itself, so that `--on-missing mean` must not fill them. */
  skipsMissing?: boolean;
  /** What to tell the user once every row is written. */
  conclusion?(): string;
}

/** A table's labels, and then `columns`. */
export function afterLabels({ labelNames }: OpenTable, columns: readonly string[]): OutputColumns {
  return { columns, labelNames, places: [...columns.map(() => 1), ...labelNames.map(() => 0)] };
}

/** Results are dense, so a whole chunk of sparse rows could give more results than fit in memory. */
function* inPieces({ matrix, labels }: LabelledRows, resultCols: number): Generator<LabelledRows> {
  const step = rowsPerChunk(resultCols);
  if (!isSparse(matrix) || matrix.rows <= step) {
    yield { matrix, labels };
    return;
  }
  for (let first = 0; first < matrix.rows; first += step) {
    const end = Math.min(first + step, matrix.rows);
    yield { matrix: sliceRows(matrix, first, end), labels: labels.map((column) => column.slice(first, end)) };
  }
}

/** A notice on how this model treats a sparse file's absent cells, if one is needed. */
function absentNotice(
  { absent: fitted, family }: AnyEstimator,
  { absent }: ReadOptions,
): Message | undefined {
  if (!fitted && !absent && family.allowsMissing) {
    return message`the model does not say what an absent cell is, so it is taken for 0. If it is unknown, \
use ${suggest("absent", "missing")}.`;
  }
  if (!fitted || !absent || fitted === absent) return undefined;
  return message`read with ${suggest("absent", absent)}, though the model was fitted with ${suggest("absent", fitted)}.`;
}

/** Makes `command` one that streams a file through a saved model and into another file. */
export function applyModel(
  command: Command,
  signal: AbortSignal,
  prepare: (model: AnyEstimator) => RowProcessor | Promise<RowProcessor>,
): void {
  command
    .argument("<model>", "a model file, or - for standard input")
    .argument("<file>", "a table with the model's features, or - for standard input")
    .option("-o, --output <file>", "a .csv, .tsv or .npy file, or - for CSV on standard output", "-");
  addReadingFlags(addDeviceFlags(command)).action(
    async (modelPath: string, path: string, flags: ApplyFlags) => {
      const { output, device, threads } = flags;
      const options = readOptionsFrom(flags);
      checkTableOutput(output);
      if (modelPath === "-" && path === "-") throw usageError("standard input can be read only once.");
      checkDistinct([modelPath, path], [output, isNpy(output) ? labelsPathFor(output) : undefined]);
      const model = await loadModel(modelPath, { device, threads }, signal);
      const { columnsFor, apply, conclusion, numbersPerRow, skipsMissing } = await prepare(model);
      checkAbsent(options, model.family);
      const keepsGaps = skipsMissing && onMissingFor(model.family, flags) === "mean";
      const strategy = keepsGaps ? undefined : strategyForNewRows(model, flags);
      const missingHandler = strategy && new MissingHandler(strategy);

      const terminal = new Terminal(flags.quiet);
      const expected = expectedBy(model, "the model");
      const cells =
        missingHandler || keepsGaps ? allowingMissing(CELL_RULES[model.kind]) : CELL_RULES[model.kind];
      const table = await openChecked(path, {
        options,
        terminal,
        signal,
        cells,
        expected,
        keepsLabels: true,
        usualAbsent: model.absent,
      });
      const notice = table.sparse && absentNotice(model, options);
      if (notice) terminal.notify(notice, displayName(path));
      const columns = columnsFor(table);
      let rows = 0;
      try {
        const writer = await (isNpy(output) ? npyWriter : csvWriter)(output, columns);
        for await (const chunk of table.chunks) {
          for (const { matrix, labels } of inPieces(
            missingHandler?.apply(chunk) ?? chunk,
            numbersPerRow ?? columns.columns.length,
          )) {
            const result = await apply(matrix, labels);
            const own = (result.ownLabels ?? labels).map(
              (column) => result.sources?.map((row) => column[row]) ?? column,
            );
            await writer.write(result.matrix, [...own, ...(result.labels ?? [])]);
            rows += result.matrix.rows;
          }
          if (output !== "-") terminal.progress(table.fractionRead(), `${count(rows)} rows`);
        }
        const outputs = await writer.finish();
        signal.throwIfAborted();
        await Output.commit(outputs);
      } finally {
        terminal.clearProgress();
        await table.close();
      }
      if (missingHandler) terminal.notify(describeHandled(missingHandler));
      if (conclusion) terminal.notify(conclusion());
      if (output !== "-") terminal.say(`Wrote ${plural(rows, "row")} to ${output}`);
      if (isNpy(output) && columns.labelNames.length > 0) {
        terminal.notify(
          `.npy holds only numbers, so ${quoteAll(columns.labelNames)} went to ${labelsPathFor(output)}.`,
        );
      }
    },
  );
}
