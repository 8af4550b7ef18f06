// pyarrow puts a million rows in a row group, and the readers that libraries offer hold a whole group. This drives
// hyparquet's page decoders instead; hence its exact version in package.json.
import { isUtf8 } from "node:buffer";
import { brotliDecompressSync, crc32, gunzipSync } from "node:zlib";
import type { ColumnMetaData, Compressors, DecodedArray, PageHeader, SchemaTree } from "hyparquet" with {
  "resolution-mode": "import",
};
import { quote } from "../../../internal";
import { LIMITS } from "../table/limits";
import { decimalValue, timeValue } from "./exact-values";
import { readRuns } from "./parquet-runs";

/** A value is stored for each level that is fully defined. Levels that are all 0 are left empty. */
export interface Page {
  values: DecodedArray;
  definitionLevels: Uint8Array;
  repetitionLevels: Uint8Array;
}

export interface PageSource {
  decoders: Awaited<ReturnType<typeof loadDecoders>>;
  /** At least `length` bytes, unless the file ends first. */
  bytesAt(position: number, length: number): Promise<Uint8Array>;
  /** Called before bytes are allocated, on the heap or off it, and with negative counts when they are released. */
  hold(bytes: number, heapBytes: number): void;
}

export const NO_LEVELS: Uint8Array = new Uint8Array();

export async function loadDecoders() {
  const { assembleColumn } = await import("hyparquet/src/assemble.js");
  const { parquetHeader, readPage } = await import("hyparquet/src/column.js");
  const { DEFAULT_PARSERS } = await import("hyparquet/src/convert.js");
  const { decompressPage } = await import("hyparquet/src/datapage.js");
  // Each decoder has its own memory, so a damaged page cannot affect another file.
  const snappy = (await import("hysnappy")).snappyUncompressor();
  const compressors: Compressors = {
    ...(await import("hyparquet-compressors")).compressors,
    SNAPPY(bytes, size) {
      // The decoder returns `size` bytes, even if the data declare fewer.
      const digits = bytes.subarray(0, bytes.findIndex((byte) => byte < 128) + 1);
      if (digits.reduceRight((sum, byte) => 128 * sum + (byte & 127), 0) !== size)
        throw new Error("a page is damaged");
      return snappy(bytes, size);
    },
    GZIP: (bytes, maxOutputLength) => gunzipSync(bytes, { maxOutputLength }),
    BROTLI: (bytes, maxOutputLength) => brotliDecompressSync(bytes, { maxOutputLength }),
  };
  // A label that cannot be parsed stays as it is stored, and blocks no other column.
  const orStored = (parse: (bytes: Uint8Array) => unknown) => (bytes: Uint8Array) => {
    try {
      return parse(bytes);
    } catch {
      return DEFAULT_PARSERS.stringFromBytes(bytes);
    }
  };
  const { jsonFromBytes, geometryFromBytes } = DEFAULT_PARSERS;
  const shape = orStored(geometryFromBytes);
  const parsers = {
    ...DEFAULT_PARSERS,
    jsonFromBytes: orStored(jsonFromBytes),
    geometryFromBytes: shape,
    geographyFromBytes: shape,
    timestampFromMicroseconds: (microseconds: bigint) => timeValue(1000n * microseconds),
    timestampFromNanoseconds: timeValue,
  };
  return { assembleColumn, parquetHeader, readPage, decompressPage, compressors, parsers };
}

const readerOf = (bytes: Uint8Array) => ({
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  offset: 0,
});

/** A header does not state its own length, and its statistics may hold two long strings. */
async function headerAt(position: number, end: number, source: PageSource): Promise<[PageHeader, number]> {
  for (let length = 256; ; length *= 8) {
    const reader = readerOf(await source.bytesAt(position, Math.min(length, end - position)));
    try {
      return [source.decoders.parquetHeader(reader), position + reader.offset];
    } catch (error) {
      if (length >= Math.min(end - position, 2 * LIMITS.lineBytes)) throw error;
    }
  }
}

/** Months, days and milliseconds, as ISO 8601 writes them. */
function intervalText(bytes: Uint8Array): string {
  const [months, days, milliseconds] = new Uint32Array(Uint8Array.from(bytes).buffer);
  return `P${months}M${days}DT${milliseconds / 1000}S`;
}

/** A decimal's digits are an integer, or its bytes with the highest first. */
function unitsOf(stored: number | bigint | Uint8Array): bigint {
  if (typeof stored !== "object") return BigInt(stored);
  return BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString("hex")}`));
}

/** Older writers do not mark their strings. */
const textOrBytes = (bytes: Uint8Array): string | Uint8Array =>
  isUtf8(bytes) ? Buffer.from(bytes).toString() : bytes;

/** Parquet stores these in 32 bits. Narrower arrays let a page of each of 30,000 genotype columns fit in memory. */
const NARROW_INTEGERS = { INT_8: Int8Array, UINT_8: Uint8Array, INT_16: Int16Array, UINT_16: Uint16Array };

const isVariant = (path: SchemaTree[]): boolean =>
  path.some(({ element }) => element.logical_type?.type === "VARIANT");

export const definedLevel = (path: SchemaTree[]): number =>
  path.filter(({ element }) => element.repetition_type !== "REQUIRED").length;

/** The pages of one row group's column. `path` leads from a top-level column to its leaf. */
export async function* pagesOf(
  chunk: ColumnMetaData,
  path: SchemaTree[],
  source: PageSource,
): AsyncGenerator<Page> {
  const { readPage, decompressPage, compressors, parsers } = source.decoders;
  const leaf = path[path.length - 1];
  const { converted_type: annotation, type = chunk.type } = leaf.element;
  const [defined, repeated] = [
    definedLevel(path),
    path.filter(({ element }) => element.repetition_type === "REPEATED").length,
  ];
  const Narrow = NARROW_INTEGERS[annotation as keyof typeof NARROW_INTEGERS];
  const isTyped =
    /FLOAT|DOUBLE|INT32|INT64/.test(type) &&
    /^(U?INT|$)/.test(leaf.element.logical_type?.type ?? annotation ?? "");
  const valueBytes = Narrow?.BYTES_PER_ELEMENT ?? (type === "FLOAT" || type === "INT32" ? 4 : 8);

  const isUnmarked = type === "BYTE_ARRAY" && !annotation && !leaf.element.logical_type && !isVariant(path);

  /** The column as it is described to the library: without levels, intervals or BSON, which it lacks, or decimals, which it rounds. */
  function decodeValues(
    bytes: Uint8Array,
    num_values: number,
    encoding: ColumnMetaData["encodings"][0],
  ): DecodedArray {
    const converted_type = /INTERVAL|BSON|DECIMAL/.test(annotation ?? "") ? undefined : annotation;
    const element = { ...leaf.element, converted_type };
    const schemaPath = [leaf, ...path].map((node) => ({
      ...node,
      element: { ...node.element, repetition_type: "REQUIRED" as const },
    }));
    const { data = [] } = readPage(
      readerOf(bytes),
      {
        type: "DATA_PAGE",
        compressed_page_size: bytes.length,
        uncompressed_page_size: bytes.length,
        data_page_header: {
          num_values,
          encoding,
          definition_level_encoding: "RLE",
          repetition_level_encoding: "RLE",
        },
      },
      {
        type,
        element,
        schemaPath,
        pathInSchema: leaf.path,
        codec: "UNCOMPRESSED",
        parsers,
        utf8: !isUnmarked && annotation !== "DECIMAL",
      },
      undefined,
      0,
    );
    if (annotation === "INTERVAL") return (data as Uint8Array[]).map(intervalText);
    if (isUnmarked) return (data as Uint8Array[]).map(textOrBytes);
    if (annotation === "DECIMAL") {
      const values = Array.from(data as Uint8Array[], (each) =>
        decimalValue(unitsOf(each), element.scale ?? 0),
      );
      return repeated > 0 ? values.map(Number) : values;
    }
    return Narrow ? (new Narrow(data as Int32Array) as DecodedArray) : data;
  }

  function decodePage(header: PageHeader, stored: Uint8Array, count: number, dictionary: DecodedArray): Page {
    const v2 = header.data_page_header_v2;
    const { encoding = "PLAIN" } = v2 ?? header.data_page_header ?? {};
    const levelBytes = v2 ? v2.repetition_levels_byte_length + v2.definition_levels_byte_length : 0;
    const size = header.uncompressed_page_size - levelBytes;
    const codec = v2?.is_compressed === false ? "UNCOMPRESSED" : chunk.codec;
    let bytes =
      size === 0 ? NO_LEVELS : decompressPage(stored.subarray(levelBytes), size, codec, compressors);
    // The library reads to the end of a view's buffer, and values would keep the file's block alive.
    if (bytes.length < bytes.buffer.byteLength) bytes = new Uint8Array(bytes);
    const nextRuns = (): Uint8Array => {
      const runs = bytes.subarray(4, 4 + readerOf(bytes).view.getUint32(0, true));
      bytes = bytes.subarray(4 + runs.length);
      return runs;
    };
    let length = count;
    const [repetitionLevels, definitionLevels] = [repeated, defined].map((most, isSecond) => {
      if (most === 0 || header.type === "DICTIONARY_PAGE") return NO_LEVELS;
      // A Buffer, for its fast search.
      const levels = Buffer.alloc(count);
      const runs = v2 ? stored.subarray(isSecond * v2.repetition_levels_byte_length) : nextRuns();
      length = readRuns(runs, 32 - Math.clz32(most), levels, most);
      return levels;
    });
    let values: DecodedArray = [];
    if (length > 0 && (encoding === "RLE" || encoding.endsWith("_DICTIONARY"))) {
      const keys = new Uint32Array(length);
      if (encoding === "RLE") readRuns(nextRuns(), 1, keys);
      else if (bytes[0] !== 0) readRuns(bytes.subarray(1), bytes[0], keys);
      values = lookUp(keys, encoding === "RLE" ? [false, true] : dictionary);
    } else if (length > 0) values = decodeValues(bytes, length, encoding);
    // Most columns have no null, and then need no levels unless they repeat.
    const isFull = length === count && path.length === 1 && repeated === 0;
    return { values, definitionLevels: isFull ? NO_LEVELS : definitionLevels, repetitionLevels };
  }

  let position = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const end = position + Number(chunk.total_compressed_size);
  let dictionary: DecodedArray = [];
  async function nextPage(): Promise<{ page?: Page; cost: [number, number] }> {
    const [header, start] = await headerAt(position, end, source);
    const { compressed_page_size: size, uncompressed_page_size: fullSize, crc } = header;
    const count =
      (header.data_page_header ?? header.data_page_header_v2 ?? header.dictionary_page_header)?.num_values ??
      -1;
    position = start + size;
    if (!(size >= 0 && fullSize >= 0 && count >= 0 && position <= end)) throw new Error("a page is damaged");
    const { encoding = "PLAIN" } = header.data_page_header ?? header.data_page_header_v2 ?? {};
    const isObject = type !== "BOOLEAN" && !encoding.endsWith("_DICTIONARY");
    const heapBytes = isTyped ? 0 : fullSize + count * (isObject ? 128 : 8);
    const cost: [number, number] = [fullSize + count * (valueBytes + (repeated ? 2 : 1)), heapBytes];
    source.hold(...cost);
    const stored = (await source.bytesAt(start, size)).subarray(0, size);
    if (crc !== undefined && crc32(stored) !== crc >>> 0)
      throw new Error(`a page of the column ${quote(leaf.path[0])} fails its checksum`);
    const page = decodePage(header, stored, count, dictionary);
    if (header.type !== "DICTIONARY_PAGE") return { page, cost };
    dictionary = page.values;
    return { cost };
  }
  while (position < end) {
    const { page, cost } = await nextPage();
    if (!page) continue;
    yield page;
    source.hold(-cost[0], -cost[1]);
  }
}

function lookUp(keys: Uint32Array, dictionary: DecodedArray): DecodedArray {
  const values = new (dictionary.constructor as ArrayConstructor)(keys.length);
  for (let index = 0; index < keys.length; index++) {
    if (keys[index] >= dictionary.length)
      throw new Error("a page refers to a value that its dictionary lacks");
    values[index] = dictionary[keys[index]];
  }
  return values;
}
