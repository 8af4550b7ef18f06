// An embedding service's reply to several inputs holds a vector for each, and gives a row for each.
import { isList } from "./cells";
import { LIMITS } from "./limits";
import type { Reading, RecordBatch, Records, Sampled } from "./table";
import { isStruct, mayBeFeatures } from "./vectors";

/** OpenAI and its imitators list objects with an `embedding`. Cohere and Ollama list `embeddings`. */
export const isListOfVectors = (key: string, value: unknown): boolean =>
  Array.isArray(value) &&
  (isStruct(value[0]) ? "embedding" in value[0] : key === "embeddings" && isList(value[0]));

function pathToVectors(key: string, value: unknown, path: string[]): string[] | undefined {
  if (isListOfVectors(key, value)) return path;
  if (!isStruct(value) || path.length > LIMITS.nesting) return undefined;
  for (const [name, member] of Object.entries(value)) {
    const found = pathToVectors(name, member, [...path, name]);
    if (found) return found;
  }
  return undefined;
}

/** A copy of the cell for each item of the list at `path`, with that item alone. */
function split(cell: unknown, [key, ...rest]: readonly string[]): unknown[] {
  if (key === undefined) return Array.isArray(cell) && cell.length > 1 ? cell.map((item) => [item]) : [cell];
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
