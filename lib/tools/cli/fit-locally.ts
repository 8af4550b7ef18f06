import { type AnyEstimator, freeMemory, type PcaError, type Progress, usageError } from "../../internal";
import { lookAhead } from "../io/table/look-ahead";
import { type Rows, stacked } from "../io/table/rows";
import type { RowSample } from "../report/sample";
import type { Terminal } from "./terminal";
import type { TrainingFiles } from "./training-files";

export interface LocalFit {
  files: TrainingFiles;
  /** Filled during the fit, for the report. */
  sample: RowSample | undefined;
  terminal: Terminal;
  signal: AbortSignal;
  lowMemory: boolean;
}

const SMALL_TABLE_CELLS = 1 << 21;
/** Past this width, a PCA that is given the whole of a wide table keeps no copy of it in the model. */
const WIDE_TABLE_COLS = 4096;

/** A small or wide table is fitted whole, so that the solver knows its shape, even from a pipe. */
async function fitExact(model: AnyEstimator, { files, sample, signal }: LocalFit): Promise<void> {
  const cols = files.first.columns.length;
  const maxCells = cols > WIDE_TABLE_COLS ? Math.min(cols * cols, freeMemory() / 32) : SMALL_TABLE_CELLS;
  const isLarge = (chunks: Rows[]): boolean =>
    chunks.reduce((sum, { data }) => sum + data.length, 0) > maxCells;
  const { head, all } = await lookAhead(files.pass(sample), isLarge);
  const whole = isLarge(head)
    ? undefined
    : { ...stacked(head), columns: files.featureNames, categories: files.first.categories };
  head.length = 0;
  // The solver asks for a second pass if the first was not accurate enough.
  let passes = 0;
  const open = (): AsyncIterable<Rows> => (passes++ === 0 ? all : files.pass(undefined, `pass ${passes}, `));
  await model.fit(whole ?? (files.canReopen ? open : all), { signal });
}

/** Holding the cells is far faster than reading the files in each iteration. */
async function fitIteratively(
  model: AnyEstimator,
  { files, sample, terminal, signal, lowMemory }: LocalFit,
): Promise<void> {
  if (!lowMemory) {
    const onProgress = ({ done, total = done, unit }: Progress): void => {
      if (unit === "iterations") terminal.progress(done / total, `iteration ${done} of at most ${total}`);
    };
    try {
      await model.fit(files.pass(sample), { signal, onProgress });
      return;
    } catch (error) {
      if ((error as PcaError).code !== "ERR_LIMIT_EXCEEDED" || !files.canReopen) throw error;
      terminal.say("The table is too large to hold in memory, so each iteration reads it again.");
      sample?.clear();
    }
  }
  if (!files.canReopen)
    throw usageError("--low-memory reads the input many times, which a pipe does not allow. Name a file.");
  let passes = 0;
  await model.fit(() => files.pass(passes++ === 0 ? sample : undefined, `pass ${passes}, `), { signal });
}

async function fitInOnePass(model: AnyEstimator, { files, sample, signal }: LocalFit): Promise<void> {
  await model.fit(files.pass(sample), { signal });
}

const BY_KIND: Record<string, typeof fitExact> = {
  pca: fitExact,
  incremental: fitInOnePass,
  logistic: fitIteratively,
  probabilistic: fitIteratively,
} satisfies Record<AnyEstimator["kind"], unknown>;

export const isIterative = ({ kind }: { kind: string }): boolean => BY_KIND[kind] === fitIteratively;

/** Fits in this process, in the fastest way that memory allows. */
export const fitLocally = (model: AnyEstimator, job: LocalFit): Promise<void> =>
  BY_KIND[model.kind](model, job);
