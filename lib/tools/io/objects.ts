// An array of objects, as a database driver gives it.
import { invalidInput, show } from "../../internal";
import { inSteps } from "./sparse/entries";
import { checkColumnCount } from "./table/limits";
import { lackingKeys } from "./table/names";
import { type Field, type Reading, type RecordBatch, type Records, rowsPerChunk } from "./table/table";
import { blobIn } from "./table/vector-bytes";

/** Bytes are a blob, as they are from a database, and not a list of small numbers. */
function typeOf(value: unknown): Field["type"] {
  if (blobIn(value)) return "other";
  return value instanceof Float32Array ? "float32" : undefined;
}

export async function recordsOf(objects: readonly object[], reading: Reading): Promise<Records> {
  if (!Array.isArray(objects))
    throw invalidInput(`toTable takes an array of objects, but got ${show(objects)}.`);
  // A field's type is the one that all its values share. It is null until one is seen.
  const types = new Map<string, Field["type"] | null>();
  const visit = (first: number, end: number): void => {
    for (let row = first; row < end; row++) {
      const object: unknown = objects[row];
      if (typeof object !== "object" || object === null || Symbol.iterator in object)
        throw invalidInput(`toTable takes objects, but record ${row} is ${show(object)}.`, { row });
      for (const [name, value] of Object.entries(object)) {
        const known = types.has(name) ? types.get(name) : null;
        types.set(
          name,
          value == null ? known : known === null || known === typeOf(value) ? typeOf(value) : undefined,
        );
      }
      checkColumnCount(types.size, reading);
    }
  };
  await inSteps(objects.length, reading, visit, rowsPerChunk(8 * Object.keys(objects[0] ?? {}).length + 1));
  for (const name of lackingKeys([...types.keys()], reading)) types.set(name, null);
  const fields = [...types].map(([name, type]) => ({ name, type: type ?? undefined }));

  async function* batches(): AsyncGenerator<RecordBatch> {
    const step = Math.min(1000, rowsPerChunk(fields.length));
    for (let first = 0; first < objects.length; first += step) {
      await new Promise(setImmediate);
      const some = objects.slice(first, first + step) as Record<string, unknown>[];
      yield {
        rows: some.length,
        cell: (row, field) =>
          Object.hasOwn(some[row], fields[field].name) ? (some[row][fields[field].name] ?? null) : null,
      };
    }
  }
  if (objects.length > 0 && fields.length === 0) throw invalidInput("toTable's records have no properties.");
  return { fields, named: true, batches: batches() };
}
