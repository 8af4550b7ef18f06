// One rule for all formats: a column that holds a vector, however it is nested or written, becomes a list column.
import { areOneVector, type Message, message, quote } from "../../../internal";
import { cellClassifier, cellText, isList, isScalarObject, isStruct } from "./cells";
import { inColumnSteps } from "./columns";
import { checkColumnCount, LIMITS } from "./limits";
import { foldName, nameFinder } from "./names";
import { suggest, VECTOR_TYPES } from "./options";
import {
  badFile,
  defaultColumnName,
  type Field,
  locate,
  type Reading,
  type RecordBatch,
  type Records,
  type Sampled,
} from "./table";
import { blobIn, bytesOf, decodeVector, type EncodedColumn, encodedColumn, isEncoded } from "./vector-bytes";
import { isVectorText, parseVector, type SparseVector } from "./vector-text";

type Vector = ArrayLike<unknown> | SparseVector;

/** A value inside a field's cells. It has a `listLength` if it is a vector. */
interface Part extends Field {
  path: string[];
  encoded?: EncodedColumn;
}

/** Bytes in any wrapping as a blob, and an object that writes itself as its text. */
function plain(value: unknown): unknown {
  if (typeof value === "string") return /^\{\s*"type":\s*"Buffer"/.test(value) ? opened(value) : value;
  return isScalarObject(value) ? cellText(value) : (blobIn(value) ?? value);
}

/** A list of one object or list stands for that item, as in OpenAI's replies. */
function unwrapped(cell: unknown): unknown {
  let value = cell;
  while (Array.isArray(value) && value.length === 1 && (isList(value[0]) || isStruct(value[0])))
    value = value[0];
  return plain(value);
}

/** A struct may be written as JSON in a cell of text. */
function opened(value: unknown): unknown {
  if (typeof value !== "string" || value.length > LIMITS.columns || !/^\s*\[?\s*\{\s*"/.test(value))
    return value;
  try {
    return unwrapped(JSON.parse(value));
  } catch {
    return value;
  }
}

/** A value that should be a struct but is not is returned as it is, so that it is refused and not read as missing. */
function valueAt(cell: unknown, path: readonly string[]): unknown {
  let value = unwrapped(cell);
  for (const key of path) {
    value = opened(value);
    if (!isStruct(value)) return isList(value) && value.length === 0 ? null : value;
    value = Object.hasOwn(value, key) ? unwrapped(value[key]) : null;
  }
  return value;
}

/** Python's bare NaN and Infinity arrive from JSON as strings. */
const isNumeric = (item: unknown): boolean =>
  typeof item === "string" ? /^(NaN|-?Infinity)$/.test(item) : item === null || typeof item !== "object";

function asVector(cell: unknown): Vector | undefined {
  const value = opened(cell);
  if (typeof value === "string") return parseVector(value.trim());
  if (isList(value)) return !Array.isArray(value) || value.every(isNumeric) ? value : undefined;
  if (!isStruct(value) || !isList(value.values)) return undefined;
  // Spark's vector: type 1 is dense, and type 0 sparse.
  const { type, size, indices, values } = value;
  if (type === undefined || !asVector(values)) return undefined;
  if (Number(type) === 1) return values;
  return Number(type) === 0 && size != null && isList(indices)
    ? { size: Number(size), indices, values }
    : undefined;
}

const lengthOf = (vector: Vector): number => (isList(vector) ? vector.length : vector.size);

function asList(vector: Vector | undefined, length: number): ArrayLike<unknown> | undefined {
  if (!vector || lengthOf(vector) !== length) return undefined;
  if (isList(vector)) return vector;
  const indices = Array.from(vector.indices, Number);
  const fits = indices.every((index) => Number.isInteger(index) && index >= 0 && index < length);
  if (!fits || new Set(indices).size !== vector.values.length || indices.length !== vector.values.length)
    return undefined;
  const list = new Float64Array(length);
  for (const [entry, index] of indices.entries()) list[index] = Number(vector.values[entry] ?? Number.NaN);
  return list;
}

/** The length of the vectors among these values. Lists of ids, tags or tokens differ in length, and are not vectors. */
function usualLength(values: readonly unknown[], name: string, reading: Reading): number | undefined {
  // A few values are enough, and a long vector is slow to parse.
  const vectors = values.slice(0, 20).map(asVector);
  const lengths = vectors.map((vector) => (vector ? lengthOf(vector) : 0));
  const length = lengths.toSorted((a, b) => a - b)[lengths.length >> 1];
  const alike = lengths.filter((each) => each === length).length;
  const hasFractions = /\d\.\d/.test(cellText(values[lengths.indexOf(length)]).slice(0, 1000));
  const isRegular = alike === lengths.length || (hasFractions && 2 * alike >= lengths.length);
  if (length > 1 && isRegular) return length;
  const damaged = values
    .slice(0, 20)
    .filter((value, row) => !vectors[row] && isVectorText(cellText(value).trim()));
  // Its first row is refused when it is read, with its place.
  if (2 * damaged.length >= lengths.length) return Math.max(1, ...lengths);
  if (2 * lengths.filter((each) => each > 1).length >= lengths.length)
    reading.notify(`${quote(name)} holds lists of different lengths, so it is no vector.`);
  return undefined;
}

function problemIn(value: unknown, length: number): Message {
  const [text, vector] = [cellText(value), asVector(value)];
  if (vector && lengthOf(vector) !== length)
    return `found ${lengthOf(vector)} values, but other rows have ${length}.`;
  return text.includes("...")
    ? `NumPy cut ${quote(text)} short, and the values at "..." are lost. Save the vectors again, with .tolist() or as Parquet.`
    : `found ${quote(text)} where one vector was expected.`;
}

/** Whether the options allow this column to be the features. If not, it is left as it is. */
export function mayBeFeatures(name: string, named: boolean, { options, expected }: Reading): boolean {
  const find = nameFinder([{ name }]);
  if (options.labels?.some(find)) return false;
  // A model's one vector may have another name in this file.
  const names = named && !areOneVector(expected?.names ?? []) ? expected?.names : undefined;
  const [chosen, start] = [names ?? options.columns, foldName(name)];
  const isInside = (other: string): boolean => `${foldName(other)} `.startsWith(`${start} `);
  return !chosen || chosen.some((other) => other.includes("..") || isInside(other));
}

function mayHoldVector(cell: unknown): boolean {
  const value = plain(cell);
  return typeof value === "string"
    ? /^\s*([[{(]|array\(|tensor\()/.test(value) || isEncoded(value)
    : isList(value) || isStruct(value);
}

/** Replaces a struct that holds a vector by its parts, named by their dotted paths. Undefined if nothing changes. */
export async function withVectors(records: Sampled, reading: Reading): Promise<Records | undefined> {
  const kindOf = cellClassifier(reading.options);
  const isMissing = (value: unknown): boolean =>
    value == null || (typeof value === "string" && kindOf(value.trim()) === "missing");

  const { vectorType, columns = [], features = [] } = reading.options;
  /** Columns that look like vectors of an unknown type. */
  const undecided: string[] = [];
  let hasPlainList = false;

  function encodedPart(field: Field, values: readonly unknown[], path: string[]): Part | undefined {
    // A list of bytes has a number's type.
    if (field.type !== "other" && values.some(isList)) return undefined;
    const encoded = encodedColumn(values, vectorType, [...columns, ...features].some(nameFinder([field])));
    if (!encoded) return undefined;
    const { name } = field;
    if (!encoded.type) {
      undecided.push(name);
      return { ...field, path };
    }
    const listLength = Math.ceil(encoded.bytes / VECTOR_TYPES[encoded.type].BYTES_PER_ELEMENT);
    return { name, type: encoded.type === "float64" ? "number" : "float32", listLength, path, encoded };
  }

  function partsOf(given: Field, cells: readonly unknown[], path: string[], hasSchema: boolean): Part[] {
    const values = cells.map(unwrapped).filter((value) => !isMissing(value));
    // Only a schema can say that bytes are a list of small numbers.
    const isBlob = !hasSchema && values.some((value) => value instanceof Uint8Array);
    const field: Field = isBlob ? { ...given, type: "other" } : given;
    if (path.length > LIMITS.nesting || !values.some(mayHoldVector)) return [{ ...field, path }];
    const encoded = encodedPart(field, values, path);
    if (encoded) return [encoded];
    // A list of dates or durations is not a vector.
    const isDeclaredOther = field.type === "other" && !field.children && values.some(isList);
    const listLength = isDeclaredOther ? undefined : usualLength(values, field.name, reading);
    if (listLength)
      return [{ name: field.name, type: field.type === "float32" ? "float32" : "number", listLength, path }];
    const structs = values.map(opened).filter(isStruct);
    // A part that holds only a plain value needs no further check.
    if (!structs.some((struct) => Object.values(struct).some(mayHoldVector))) return [{ ...field, path }];
    const keys = [...new Set(structs.flatMap(Object.keys))];
    checkColumnCount(keys.length, reading);
    const parts = keys.flatMap((key) => {
      const child = field.children?.find(({ name }) => name === key);
      return partsOf(
        { ...child, name: `${field.name}.${key}` },
        structs.flatMap((struct) => (Object.hasOwn(struct, key) ? [struct[key]] : [])),
        [...path, key],
        hasSchema,
      );
    });
    return parts.some((part) => part.listLength) ? parts : [{ ...field, path }];
  }

  const split = new Map<number, Part[]>();
  await inColumnSteps(records.fields.length, records.sampleRows, reading, (index) => {
    const field = records.fields[index];
    if (field.isIndex) return;
    if (field.type && field.type !== "other" && !field.children) {
      hasPlainList ||= isList(records.sample(index)[0]);
      return;
    }
    const cells = records.sample(index);
    const first = cells.find(isList);
    const isBlob = field.type === "other" && first instanceof Uint8Array;
    const isPlainList =
      !isBlob &&
      first?.length &&
      Array.from(first).every((item) => typeof item !== "string" && isNumeric(item));
    hasPlainList ||= Boolean(isPlainList) && field.type !== "other";
    if (isPlainList || !cells.some(mayHoldVector)) return;
    const name = field.name || defaultColumnName(index);
    const parts = mayBeFeatures(name, records.named, reading)
      ? partsOf({ ...field, name }, cells, [], field.type !== undefined)
      : [];
    if (parts.some((part) => part.listLength)) split.set(index, parts);
  });
  if (split.size === 0 && undecided.length > 0 && !hasPlainList) {
    throw badFile(
      reading,
      message`${quote(undecided[0])} looks like a vector, stored as bytes or base64. Give the type of its numbers, as in \
${suggest("vectorType", "float32")} or ${suggest("vectorType", "int8")}; if it is a label, use ${suggest("labels", undecided[0].split(".")[0])}.`,
    );
  }
  if (split.size === 0) return undefined;

  const fields = records.fields.flatMap((field, source): (Field & Partial<Part> & { source: number })[] =>
    (split.get(source) ?? [field]).map((part) => ({ ...part, source })),
  );
  for (const { listLength = 1 } of fields) checkColumnCount(listLength, reading);

  function cellOf(batch: RecordBatch, rowsBefore: number, row: number, field: number): unknown {
    const { name, source, path, listLength, encoded } = fields[field];
    const value = path ? valueAt(batch.cell(row, source), path) : batch.cell(row, source);
    if (!path || !listLength) return value;
    const vector = encoded?.type
      ? decodeVector(bytesOf(value, encoded.hasBlobs), encoded.type)
      : asVector(value);
    const list = asList(vector, listLength);
    if (list || isMissing(value)) return list;
    const place = `${locate({ rowsBefore, lines: batch.lines }, row)}, column ${source + 1} (${quote(name)})`;
    const label = suggest("labels", records.fields[source].name || defaultColumnName(source));
    throw badFile(
      reading,
      message`${place}: ${problemIn(vector ?? value, listLength)} If the column is a label, use ${label}.`,
    );
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    let rows = 0;
    for await (const batch of records.batches) {
      const rowsBefore = rows;
      rows += batch.rows;
      yield {
        rows: batch.rows,
        lines: batch.lines,
        cell: (row, field) => cellOf(batch, rowsBefore, row, field),
      };
    }
  }
  return { ...records, fields, batches: batches() };
}
