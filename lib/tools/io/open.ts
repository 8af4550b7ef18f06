import { stat } from "node:fs/promises";
import { Readable } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { type Categories, message, option, PcaError, quoteAll } from "../../internal";
import { ByteReader } from "./byte-reader";
import { beforeEncoding, findLevels, hasCategories, knownLevels, withLevelColumns } from "./categories";
import { isColumnar } from "./columnar/columnar";
import { openColumnar } from "./columnar/columnar-thread";
import { openFolder } from "./folder";
import { readNpy } from "./numpy/npy";
import { readNpz } from "./numpy/npz";
import { isLibsvm, readLibsvm } from "./sparse/libsvm";
import { isMatrixMarket, readMatrixMarket } from "./sparse/matrix-market";
import { requireToHold } from "./table/limits";
import { lookAhead } from "./table/look-ahead";
import { suggest } from "./table/options";
import { tableFromRecords } from "./table/records";
import {
  alreadyHeld,
  badFile,
  type Chunk,
  EmptyTableError,
  type OpenTable,
  type Reading,
  type TableStream,
} from "./table/table";
import { readTenx, tenxFiles } from "./tenx";
import { readDelimited } from "./text/csv";
import { startsArrayOfObjects } from "./text/json-array";
import { looksLikeJson, readJsonArray, readJsonLines } from "./text/json-lines";
import { lengthOf, textBlocks } from "./text/text";
import { withoutTotals } from "./text/totals";
import { beforeTransposing, transposed } from "./transpose";
import { adviceIfUnreadable, isBinary } from "./unreadable";
import { isVecs, readVecs } from "./vecs";

/** Enough text to get past the comments at the top of a libsvm file. */
const DETECTION_LENGTH = 1 << 14;

async function readText(input: ByteReader, extension: string, reading: Reading): Promise<TableStream> {
  const { delimiter, header, triplets } = reading.options;
  const isCalledDelimited = ["csv", "tsv"].includes(extension);
  if (!isCalledDelimited && startsArrayOfObjects(input.head, reading))
    return tableFromRecords(await readJsonArray(input, reading), reading);
  const text = await lookAhead(textBlocks(input, reading), (blocks) => lengthOf(blocks) >= DETECTION_LENGTH);
  const [head, blocks] = [text.head.join(""), text.all];

  if (isMatrixMarket(head) || extension === "mtx")
    return readMatrixMarket({ head, blocks, bytes: input.knownSize }, reading);
  if ((looksLikeJson(head) && !isCalledDelimited) || ["jsonl", "ndjson"].includes(extension))
    return tableFromRecords(await readJsonLines(head, blocks, reading), reading);
  const isDelimited = isCalledDelimited || (delimiter ?? header ?? triplets) !== undefined;
  if (["svm", "libsvm", "svmlight"].includes(extension) || isLibsvm(head.trim(), isDelimited))
    return readLibsvm(blocks, reading);
  const table = await tableFromRecords(await readDelimited(blocks, reading), reading);
  return table.sparse ? table : { ...table, chunks: withoutTotals(table.chunks, reading) };
}

async function readFormat(input: ByteReader, reading: Reading): Promise<TableStream> {
  const head = input.head.toString("latin1");
  const extension = /\.(\w+)(\.gz)?$/.exec(reading.name.toLowerCase())?.[1] ?? "";
  if (isVecs(extension)) return readVecs(input, extension, reading);
  if (head.startsWith("\x93NUMPY")) return readNpy(input, reading);
  if (head.startsWith("PK\x03\x04")) return readNpz(input, reading);
  if (isColumnar(input.head)) return openColumnar(input, reading);
  const advice = adviceIfUnreadable(head);
  if (advice) throw badFile(reading, advice);
  return readText(input, extension, reading);
}

/** Refuses options meant for another kind of file, which would otherwise silently give a wrong table. */
export function checkOptionsApply(table: TableStream, reading: Reading): TableStream {
  const { triplets, absent, firstIndex } = reading.options;
  if (triplets && table.sparse !== "long")
    throw badFile(reading, message`it is a sparse matrix already, so leave out ${option("triplets")}.`);
  if (absent && !table.sparse) {
    throw badFile(
      reading,
      message`it is a dense table, where no cell is absent. Leave out ${option("absent")} or, if each line is one cell, \
name its columns with ${option("triplets")}.`,
    );
  }
  if (firstIndex !== undefined && table.sparse !== "libsvm")
    throw badFile(reading, message`it is no libsvm file, so leave out ${option("firstIndex")}.`);
  return table;
}

/** What went wrong, without the code and the system call that Node puts around it. */
export function reasonFor(error: NodeJS.ErrnoException): string {
  return (error.syscall && getSystemErrorMap().get(error.errno ?? 0)?.[1]) || error.message;
}

function asPcaError(cause: NodeJS.ErrnoException, reading: Reading, head?: Buffer): Error {
  if (cause instanceof PcaError) return cause;
  if (cause.code !== "ERR_ENCODING_INVALID_ENCODED_DATA") {
    return badFile(reading, `cannot read it: ${reasonFor(cause)}.`, { cause });
  }
  if (head && isBinary(head, reading.options.delimiter)) {
    const advice =
      "Save the table as .npy, Parquet or CSV. A .fvecs or .bvecs file is known only by that ending.";
    return badFile(reading, `it is a binary file, in no format that is read. ${advice}`, { cause });
  }
  return badFile(
    reading,
    message`it is not ${reading.options.encoding ?? "UTF-8"} text. Name its encoding: ${suggest("encoding", "windows-1252")} for \
Excel's CSV in western Europe, or ${suggest("encoding", "utf-16le")} for its "Unicode text".`,
    { cause },
  );
}

function checkExpected(table: TableStream, reading: Reading): TableStream {
  const { expected } = reading;
  if (expected && table.columns.length !== expected.count) {
    const advice = table.sparse ? "" : message`; ${suggest("labels", table.columns[0])} leaves one out`;
    throw badFile(
      reading,
      message`${expected.owner} has ${expected.count} features, but this file has ${table.columns.length}: \
${quoteAll(table.columns)}. Without names on both sides they are matched by position${advice}.`,
    );
  }
  if (expected?.names && !table.named) {
    reading.notify(
      `its columns have no names, so they are taken to be in the order of ${expected.owner}'s features.`,
    );
  }
  return table;
}

/** A path, a pipe, or a function that opens what is in memory. */
type Source = string | Readable | ((reading: Reading) => Promise<OpenTable>);

/** False for a pipe, with or without a name. */
export async function isReopenable(from: Source): Promise<boolean> {
  if (typeof from !== "string") return typeof from === "function";
  const status = await stat(from).catch(() => undefined);
  // Opening a missing file says so.
  return !status || status.isFile() || status.isDirectory();
}

/** Starts one pass over a source. `check` wraps the table of each file. */
export async function openTable(
  from: Source,
  reading: Reading,
  check = (table: OpenTable, _: Reading): OpenTable => table,
): Promise<OpenTable> {
  const open = async (file: Source, how: Reading): Promise<OpenTable> =>
    check(await (typeof file === "function" ? file(how) : openFile(file, how)), how);
  if (hasCategories(reading)) return check(await openWithCategories(from, reading), reading);
  const held = (table: TableStream): OpenTable => check(alreadyHeld(checkExpected(table, reading)), reading);
  if (reading.options.transpose)
    return held(await transposed(await openTable(from, beforeTransposing(reading)), reading));
  const isFolder = typeof from === "string" && (await stat(from).catch(() => undefined))?.isDirectory();
  if (!isFolder) return open(from, reading);
  try {
    const tenx = await tenxFiles(from);
    return tenx ? held(await readTenx(from, tenx, reading, openFile)) : await openFolder(from, reading, open);
  } catch (error) {
    throw reading.signal?.reason ?? asPcaError(error as Error, reading);
  }
}

/** The levels in all these sources, which are read for them alone. */
export async function levelsIn<From extends Source>(
  sources: readonly From[],
  reading: Reading,
  nameOf = (_: From) => reading.name,
): Promise<Categories> {
  const numeric = new Set<string>();
  async function* tables(): AsyncGenerator<OpenTable> {
    // What there is to say of a file is said when it is read for its rows.
    for (const from of sources) {
      const table = await openTable(from, {
        ...beforeEncoding(reading),
        name: nameOf(from),
        notify() {},
      }).catch((error) => (error instanceof EmptyTableError ? undefined : Promise.reject(error)));
      for (const name of table?.columns ?? []) numeric.add(name);
      if (table) yield table;
    }
  }
  const levels = await findLevels(tables(), reading);
  const categories = Object.keys(levels);
  // A file whose answers happen to be all numbers has levels too.
  if (reading.options.categories !== true || !categories.some((name) => numeric.has(name))) return levels;
  return levelsIn(sources, { ...reading, options: { ...reading.options, categories } }, nameOf);
}

/** A pipe's bytes, which can then be read more than once. */
async function heldPipe(from: string | Readable, reading: Reading): Promise<Source> {
  const blocks: Buffer[] = [];
  let [input, bytes]: [ByteReader | undefined, number] = [undefined, 0];
  try {
    input = await ByteReader.open(from);
    for await (const block of input) {
      reading.signal?.throwIfAborted();
      bytes += block.length;
      requireToHold(bytes, false, "A pipe is held whole, to find its categories' levels. Name a file.");
      blocks.push(block);
    }
  } catch (error) {
    throw reading.signal?.reason ?? asPcaError(error as Error, reading);
  } finally {
    await input?.close();
  }
  return (how) => openFile(Readable.from(blocks), how);
}

async function openWithCategories(given: Source, reading: Reading): Promise<OpenTable> {
  const known = knownLevels(reading);
  const from =
    known || (await isReopenable(given)) ? given : await heldPipe(given as string | Readable, reading);
  const categories = known ?? (await levelsIn([from], reading));
  const table = await openTable(
    from,
    beforeEncoding({ ...reading, options: { ...reading.options, categories } }),
  );
  try {
    return withLevelColumns(table, categories, reading);
  } catch (error) {
    await table.close();
    throw error;
  }
}

/** Detects the format from the first bytes. */
async function openFile(from: string | Readable, reading: Reading): Promise<OpenTable> {
  const input = await ByteReader.open(from).catch((error) => Promise.reject(asPcaError(error, reading)));
  const table = await readFormat(input, reading)
    .then((found) => checkExpected(checkOptionsApply(found, reading), reading))
    .catch(async (error) => {
      await input.close();
      reading.signal?.throwIfAborted();
      throw asPcaError(error, reading, input.head);
    });

  async function* chunks(): AsyncGenerator<Chunk> {
    try {
      yield* table.chunks;
    } catch (error) {
      throw asPcaError(error as Error, reading, input.head);
    } finally {
      await input.close();
    }
  }
  return { ...table, chunks: chunks(), fractionRead: () => input.fractionRead, close: () => input.close() };
}
