import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Batch, Column } from "@uwdata/flechette" with { "resolution-mode": "import" };
import type { Bytes } from "../byte-reader";
import { badFile, type Field, type Reading, type RecordBatch, type Records } from "../table/table";
import { type ArrowMessage, arrowMessages, cutShort, DICTIONARY, SCHEMA } from "./arrow-messages";
import { arrowFields, metadataValue } from "./arrow-schema";
import { checkHeap, checkHeld, checkListLength } from "./columnar-limits";
import { decimalValue, timeValue } from "./exact-values";
import { decodeLz4Frame } from "./lz4-frame";
import { withPandasMetadata } from "./pandas";

type Flechette = typeof import("@uwdata/flechette", { with: { "resolution-mode": "import" }});

const SLICE_ROWS = 1 << 16;

async function loadDecoder(reading: Reading): Promise<Flechette> {
  const arrow: Flechette = await import("@uwdata/flechette").catch((cause) => {
    const advice = "reading Arrow needs one more package. Run: npm install @uwdata/flechette";
    throw badFile(reading, advice, { cause });
  });
  const { decompressZstd } = await import("hyparquet-compressors");
  const decodeZstd = (bytes: Uint8Array, size: number) => decompressZstd(bytes, new Uint8Array(size));
  for (const type of [arrow.CompressionType.LZ4_FRAME, arrow.CompressionType.ZSTD]) {
    const decode = type === arrow.CompressionType.ZSTD ? decodeZstd : decodeLz4Frame;
    // The registry is shared with the application, whose own codecs stay. These only decode.
    if (!arrow.getCompressionCodec(type))
      arrow.setCompressionCodec(type, { decode, encode: (bytes) => bytes });
  }
  return arrow;
}

function fieldsOf(message: ArrowMessage | undefined, reading: Reading): Field[] {
  if (message?.type !== SCHEMA) throw badFile(reading, "the Arrow data have no schema.");
  if (message.header.number(0, 2) !== 0)
    throw badFile(reading, "the Arrow data are big-endian. Read them with pyarrow, and save them again.");
  checkHeap(24 * message.bytes.length, reading);
  const pandas = metadataValue(message.header.tables(2), "pandas");
  return withPandasMetadata(arrowFields(message.header, reading), pandas);
}

/** A batch's size when decompressed. Each compressed buffer starts with its size, or with -1. */
function declaredBytes({ type, header, body }: ArrowMessage): number {
  const batch = type === DICTIONARY ? header.table(1) : header;
  if (!batch?.table(3)) return 0;
  return batch.structs(2, 16).reduce((bytes, buffer) => {
    const size = buffer.readBigInt64LE(8) > 0 ? body.readBigInt64LE(Number(buffer.readBigInt64LE(0))) : 0;
    return bytes + Math.max(0, Number(size));
  }, 0);
}

/** The library trusts offsets and lengths. Wrong ones would give missing cells, or arrays that fill the heap. */
function checkBounds(batch: Batch<unknown>, rows: number, arrow: Flechette, reading: Reading): void {
  const { type, length, values, offsets, sizes, children = [] } = batch;
  const { Int, Float, Union, RunEndEncoded } = arrow.Type;
  const isNumber = type.typeId === Int || type.typeId === Float;
  if (!(length >= rows) || (isNumber && values.length < rows)) throw cutShort(reading);
  if (type.typeId === Union || type.typeId === RunEndEncoded) return;
  const stride = "stride" in type ? type.stride : 1;
  let items = offsets ? 0 : rows * stride;
  checkListLength(stride, reading);
  for (let row = 0; offsets && children.length > 0 && row < rows; row++) {
    const start = Number(offsets[row]);
    const size = sizes ? Number(sizes[row]) : Number(offsets[row + 1]) - start;
    if (!(start >= 0 && size >= 0 && start + size <= children[0].length)) throw cutShort(reading);
    checkListLength(size, reading);
    items = Math.max(items, start + size);
  }
  for (const child of children) checkBounds(child, items, arrow, reading);
}

/** The library rounds decimals to doubles, and times to milliseconds. */
function keepDigits(batch: Batch<unknown>, arrow: Flechette): void {
  const { type, values, children = [] } = batch;
  const { Decimal, Timestamp, Dictionary } = arrow.Type;
  if (type.typeId === Timestamp) {
    const nanoseconds = 1000n ** BigInt(arrow.TimeUnit.NANOSECOND - type.unit);
    batch.value = (row) => timeValue(BigInt(values[row]) * nanoseconds);
  } else if (type.typeId === Decimal) {
    const words = Math.ceil(type.bitWidth / 64);
    batch.value = (row) => {
      let units = 0n;
      for (let word = words - 1; word >= 0; word--)
        units = (units << 64n) + BigInt(values[row * words + word]);
      return decimalValue(BigInt.asIntN(type.bitWidth, units), type.scale);
    };
  } else if (type.typeId === Dictionary && [Decimal, Timestamp].some((id) => id === type.dictionary.typeId)) {
    const dictionary: Column<unknown> = Reflect.get(batch, "dictionary");
    for (const entries of dictionary.data) keepDigits(entries, arrow);
    batch.value = (row) => dictionary.at(Number(values[row]));
  }
  for (const child of children) keepDigits(child, arrow);
}

/** A time beyond JavaScript's range, such as DuckDB's "infinity", is an empty label. */
function labelAt(column: Column<unknown>, row: number): unknown {
  try {
    return column.at(row);
  } catch (error) {
    if (/BigInt/.test((error as Error).message)) return null;
    throw error;
  }
}

export async function readArrow(input: Bytes, reading: Reading): Promise<Records> {
  const arrow = await loadDecoder(reading);
  const messages = arrowMessages(input, reading);
  let schema: ArrowMessage = (await messages.next()).value;
  const fields = fieldsOf(schema, reading);
  const isLabel = fields.map(({ type, children }) => type === "other" && !children);

  async function* batches(): AsyncGenerator<RecordBatch> {
    let dictionaries: ArrowMessage[] = [];
    for await (const message of messages) {
      const { type, header } = message;
      if (type === SCHEMA) {
        if (!isDeepStrictEqual(fieldsOf(message, reading), fields))
          throw badFile(reading, "an Arrow stream with other columns is appended to the first.");
        [schema, dictionaries] = [message, []];
        continue;
      }
      // A dictionary replaces those of its id, unless it is a delta.
      if (type === DICTIONARY && !header.number(2, 1))
        dictionaries = dictionaries.filter((other) => other.header.number(0, 8) !== header.number(0, 8));
      const all = [...dictionaries, message];
      const sum = (size: (each: ArrowMessage) => number) =>
        all.reduce((bytes, each) => bytes + size(each), 0);
      checkHeld(
        sum(declaredBytes),
        sum(({ bytes }) => bytes.length),
        reading,
      );
      if (type === DICTIONARY) {
        dictionaries = all;
        // The library turns each dictionary into an array, as long as its nodes say.
        const nodes = all.flatMap((each) => each.header.table(1)?.structs(1, 16) ?? []);
        checkHeap(
          nodes.reduce((bytes, node) => bytes + 32 * Number(node.readBigUInt64LE()), 0),
          reading,
        );
        continue;
      }
      const table = arrow.tableFromIPC(
        [schema, ...all].map(({ bytes }) => bytes),
        { useBigInt: true, useDate: true },
      );
      const rows = header.number(0, 8);
      if (rows !== table.numRows) throw cutShort(reading);
      const columns: Column<unknown>[] = table.children;
      for (const batch of columns.flatMap(({ data }) => data)) {
        checkBounds(batch, rows, arrow, reading);
        keepDigits(batch, arrow);
      }
      // A batch may declare any number of rows in a few bytes.
      for (let first = 0; first < rows; first += SLICE_ROWS) {
        await setImmediate();
        reading.signal?.throwIfAborted();
        yield {
          rows: Math.min(SLICE_ROWS, rows - first),
          cell: (row, field) =>
            isLabel[field] ? labelAt(columns[field], first + row) : columns[field].at(first + row),
        };
      }
    }
  }
  return { fields, named: true, batches: batches() };
}
