// Limits on a file's contents. Each is checked before memory is allocated.
import { type Message, message, PcaError, requireMemory } from "../../../internal";
import type { Reading } from "./table";

export const LIMITS = {
  /** Of a dense table, with each item of a vector as one. */
  columns: 2 ** 20,
  lineBytes: 64 << 20,
  /** How deep a value may lie in lists, objects and structs. */
  nesting: 64,
};

export const overLimit = ({ name }: Pick<Reading, "name">, fault: Message): PcaError =>
  new PcaError("ERR_LIMIT_EXCEEDED", message`${name}: ${fault}`, { file: name });

export function checkColumnCount(count: number, reading: Pick<Reading, "name">): void {
  if (count <= LIMITS.columns) return;
  throw overLimit(
    reading,
    `a row has more than ${LIMITS.columns} values, the most that a dense table may have.`,
  );
}

/** Checks the memory for pieces that are collected and then joined, which needs twice their size. */
export function requireToHold(bytes: number, areYetToCome: boolean, advice: string): void {
  if (bytes > 1 << 24) requireMemory(areYetToCome ? 2 * bytes : bytes, advice);
}
