// An embedding service's reply to several inputs holds a vector for each, and gives a row for each.
import { isList, isStruct } from "./cells";
import { LIMITS } from "./limits";
import type { Reading, RecordBatch, Records, Sampled } from "./table";
import { isEncoded } from "./vector-bytes";
import { mayBeFeatures } from "./vectors";

const listsVectors = (value: unknown): value is unknown[] =>
  Array.isArray(value) && (isList(value[0]) || (typeof value[0] === "string" && isEncoded(value[0])));

/**
 * OpenAI and its imitators list objects with an `embedding`. The others have `embeddings`: Ollama lists vectors,
 * Gemini objects with `values`, and Cohere has a list for each type of number.
 */
export function isListOfVectors(key: string, value: unknown): boolean {
  const first = Array.isArray(value) ? value[0] : undefined;
  if (isStruct(first)) return "embedding" in first || (key === "embeddings" && isList(first.values));
  return key === "embeddings" && (isStruct(value) ? Object.values(value) : [value]).some(listsVectors);
}

function pathToVectors(key: string, value: unknown, path: string[]): string[] | undefined {
  if (isListOfVectors(key, value)) return path;
  if (!isStruct(value) || path.length > LIMITS.nesting) return undefined;
  for (const [name, member] of Object.entries(value)) {
    const found = pathToVectors(name, member, [...path, name]);
    if (found) return found;
  }
  return undefined;
}

/** Each item of a list, or of a struct's lists side by side. */
function itemsOf(cell: unknown): unknown[] {
  if (Array.isArray(cell) && cell.length > 0)
    return cell.map((item) => (typeof item === "string" ? item : [item]));
  const members = isStruct(cell) ? Object.entries(cell) : [];
  const length = members.reduce((most, [, list]) => Math.max(most, listsVectors(list) ? list.length : 0), 0);
  if (length === 0) return [cell];
  return Array.from({ length }, (_, at) =>
    Object.fromEntries(members.map(([key, list]) => [key, listsVectors(list) ? list[at] : list])),
  );
}

/** A copy of the cell for each item at `path`, with that item alone. */
function split(cell: unknown, [key, ...rest]: readonly string[]): unknown[] {
  if (key === undefined) return itemsOf(cell);
  return isStruct(cell) ? split(cell[key], rest).map((member) => ({ ...cell, [key]: member })) : [cell];
}

function splitRows(records: Records, source: number, path: readonly string[]): Records {
  async function* batches(): AsyncGenerator<RecordBatch> {
    for await (const batch of records.batches) {
      const cells = Array.from({ length: batch.rows }, (_, row) => split(batch.cell(row, source), path));
      const [origins, items] = [cells.flatMap((copies, row) => copies.map(() => row)), cells.flat()];
      const { lines } = batch;
      yield {
        rows: items.length,
        lines: lines && origins.map((row) => lines[row]),
        cell: (row, field) => (field === source ? items[row] : batch.cell(origins[row], field)),
      };
    }
  }
  return { ...records, batches: batches() };
}

/** Undefined if no field holds such replies, or if each row has a vector of its own beside them. */
export function withRowPerVector(records: Sampled, reading: Reading): Records | undefined {
  if (records.delimiter || records.fields.length > 1000) return undefined;
  const samples = records.fields.map(({ type }, field) => (type === "number" ? [] : records.sample(field)));
  const isVector = (cell: unknown): boolean => isList(cell) && cell.length > 1 && typeof cell[0] === "number";
  if (!reading.options.columns && samples.some((cells) => isVector(cells[0]))) return undefined;
  for (const [source, { name }] of records.fields.entries()) {
    for (const cell of samples[source]) {
      const path = pathToVectors(name, cell, []);
      if (path && mayBeFeatures(name, records.named, reading)) return splitRows(records, source, path);
    }
  }
  return undefined;
}
