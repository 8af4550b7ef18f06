// Limits on the sizes that an Arrow or Parquet file declares. Each is checked before memory is allocated.
import { getHeapStatistics } from "node:v8";
import { requireMemory } from "../../../internal";
import { LIMITS, overLimit } from "../table/limits";
import type { Reading } from "../table/table";

/** The most decompressed bytes held at once: a record batch with its dictionaries, or a page of each column. */
const HELD_BYTES = 2 ** 32 - 1;
const LIST_ITEMS = 2 ** 24;
const ADVICE = "Write it with smaller batches or row groups, or with fewer columns.";

export function checkShape(columns: number, depth: number, reading: Reading): void {
  if (columns > LIMITS.columns) throw overLimit(reading, `it has over ${LIMITS.columns} columns.`);
  if (depth > LIMITS.nesting) throw overLimit(reading, `a column is nested over ${LIMITS.nesting} deep.`);
}

export function checkListLength(items: number, reading: Reading): void {
  if (items > LIST_ITEMS) throw overLimit(reading, `a list has over ${LIST_ITEMS} items.`);
  if (items > 1 << 16) checkHeap(32 * items, reading);
}

/** Checks that `bytes` can be allocated in addition to the `held` ones. */
export function checkHeld(bytes: number, held: number, reading: Reading): void {
  if (!(bytes >= 0)) throw new Error("it declares a negative size");
  if (bytes + held > HELD_BYTES) throw overLimit(reading, `it needs over 4 GiB at once. ${ADVICE}`);
  requireMemory(bytes, `They are for ${reading.name}. ${ADVICE}`);
}

/** Checks the room for JavaScript objects, because a full heap would end the process. */
export function checkHeap(bytes: number, reading: Reading): void {
  // The limit includes the young generation, which cannot hold long-lived objects.
  const room = getHeapStatistics().heap_size_limit - (48 << 20);
  if (bytes > 0.75 * room)
    throw overLimit(reading, `it needs a larger heap. ${ADVICE} Or raise Node's --max-old-space-size.`);
}
