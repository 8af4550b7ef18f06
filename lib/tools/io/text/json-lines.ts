import { setImmediate } from "node:timers/promises";
import { quote } from "../../../internal";
import { listInSteps } from "../sparse/entries";
import { checkColumnCount } from "../table/limits";
import { lookAhead } from "../table/look-ahead";
import { lackingKeys } from "../table/names";
import {
  badFile,
  EmptyTableError,
  isFullSample,
  type Reading,
  type RecordBatch,
  type Records,
  rowsPerChunk,
} from "../table/table";
import { isListOfVectors } from "../table/vector-batches";
import { arrayItems, type JsonItem } from "./json-array";
import { lineRows, parseRow } from "./json-text";
import { decoded } from "./text";

interface JsonRow {
  value: Record<string, unknown>;
  /** None for an array. */
  keys: string[];
  line: number;
}

const SHAPE = "JSON Lines has one object or array on each line";
const isObject = (item: unknown): boolean => typeof item === "object" && item !== null;

/** Whether a text starts as JSON does, and not with a vector of Postgres or NumPy in a delimited row. */
export const looksLikeJson = (head: string): boolean =>
  /^\s*[[{]/.test(head) && !/^\s*(\{[-\d]|\[ *[-+\d.e]+ +[-\d]|\[[^\n"[\]]*\] *[\t,;|]\s*\S)/.test(head);

/** Whether an array of arrays starts here, and not a line such as `[[1, 2], "cat"]`. */
function isOneArray(head: string): boolean {
  const start = head.trimStart();
  return (
    /^\[\s*\[/.test(start) && /(\]\s*\]|[[,])$/.test(start.slice(0, start.indexOf("\n")).trimEnd().slice(-20))
  );
}

async function* lineItems(blocks: AsyncIterable<string>, reading: Reading): AsyncGenerator<JsonItem[]> {
  for await (const group of lineRows(blocks, reading)) {
    yield group.map((row) => {
      const value = parseRow(row, reading);
      if (isObject(value)) return { value, line: row.line };
      throw badFile(reading, `line ${row.line} is not a JSON object or array: ${quote(row.text)}. ${SHAPE}.`);
    });
  }
}

async function* jsonRows(groups: AsyncIterable<JsonItem[]>, reading: Reading): AsyncGenerator<JsonRow[]> {
  for await (const group of groups) {
    // Listing the keys of a wide object takes as long as parsing it.
    await setImmediate();
    const rows = group.map(({ value, line }) => {
      if (!isObject(value))
        throw badFile(reading, `line ${line}: the array's item ${quote(String(value))} is no row.`);
      return {
        value: value as JsonRow["value"],
        keys: Array.isArray(value) ? [] : Object.keys(value as object),
        line,
      };
    });
    if (rows.length > 0) yield rows;
  }
}

/** Whether this is a table as pandas writes it on one line: an object of columns, or its names beside its rows. */
function isDataFrame(value: JsonRow["value"]): boolean {
  if (["data", "embeddings"].some((key) => isListOfVectors(key, value[key]))) return false;
  if (Array.isArray(value.data) && value.data.some(isObject)) return true;
  return Object.values(value).every((item) => isObject(item) && !Array.isArray(item));
}

/** The number of values, with each item of a list as one. */
function widthOf({ value, keys }: JsonRow): number {
  const cells: unknown[] = Array.isArray(value) ? value : keys.slice(0, 1000).map((key) => value[key]);
  return cells.reduce<number>(
    (sum, cell) => sum + (Array.isArray(cell) ? cell.length : 1),
    Math.max(0, keys.length - 1000),
  );
}

/** `start` is the text's first lines, which `blocks` yields too. */
export function readJsonLines(
  start: string,
  blocks: AsyncIterable<string>,
  reading: Reading,
): Promise<Records> {
  const isArray = isOneArray(start);
  return recordsOf((isArray ? arrayItems : lineItems)(blocks, reading), isArray, reading);
}

export const readJsonArray = (bytes: AsyncIterable<Buffer>, reading: Reading): Promise<Records> =>
  recordsOf(arrayItems(decoded(bytes, reading), reading), true, reading);

async function recordsOf(
  items: AsyncIterable<JsonItem[]>,
  isArray: boolean,
  reading: Reading,
): Promise<Records> {
  const { head, all } = await lookAhead(jsonRows(items, reading), (groups) =>
    isFullSample(groups.flat().length, widthOf(groups[groups.length - 1][0])),
  );
  const sample = head.flat().slice(0, 1000);
  if (sample.length === 0) throw new EmptyTableError(reading, "the file is empty.");
  const first = sample[0].value;
  const named = !Array.isArray(first);
  const refusal = (line: number, fault: string): Error => badFile(reading, `line ${line} ${fault}`);
  const wholeTable = (advice: string): Error =>
    refusal(sample[0].line, `holds a whole table. ${SHAPE}; ${advice}.`);
  if (Array.isArray(first) && first.every(isObject) && !isArray)
    throw wholeTable("`jq -c '.[]'` converts it");
  if (named && !isArray && sample.length === 1 && isDataFrame(first))
    throw wholeTable('in pandas, use to_json(path, orient="records", lines=True)');
  const places = new Map<string, number>();
  for (const { keys } of named ? sample : []) {
    for (const key of keys) if (!places.has(key)) places.set(key, places.size);
    checkColumnCount(places.size, reading);
    if (keys.length > 1000) await setImmediate();
  }
  for (const key of named ? lackingKeys([...places.keys()], reading) : []) places.set(key, places.size);
  const names = [...places.keys()];
  const width = Array.isArray(first) ? first.length : names.length;

  function cellsOf({ value, keys, line }: JsonRow): unknown[] {
    if (Array.isArray(value) === named)
      throw refusal(line, `is not an ${named ? "object" : "array"}, as the first line is.`);
    if (Array.isArray(value)) {
      if (value.length === width) return value;
      throw refusal(line, `has ${value.length} values, but the first line has ${width}.`);
    }
    const cells = new Array(width).fill(null);
    for (const [index, key] of keys.entries()) {
      const place = names[index] === key ? index : places.get(key);
      if (place === undefined) {
        const fault = `has the key ${quote(key)}, which the first ${sample.length} rows lack.`;
        throw refusal(line, `${fault} Add it to the first line, with the value null.`);
      }
      cells[place] = value[key];
    }
    return cells;
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    for await (const rows of all) {
      // Rows with few of many keys would otherwise fill the heap with nulls.
      for (let start = 0; start < rows.length; start += rowsPerChunk(width)) {
        const some = rows.slice(start, start + rowsPerChunk(width));
        const cells = some.map(cellsOf);
        yield {
          rows: some.length,
          cell: (row, field) => cells[row][field],
          lines: some.map(({ line }) => line),
        };
      }
    }
  }
  const fields = await listInSteps(width, reading, (field) => ({ name: names[field] ?? "" }));
  return { fields, named, batches: batches() };
}
