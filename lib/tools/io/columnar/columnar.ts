import type { Bytes } from "../byte-reader";
import { tableFromRecords } from "../table/records";
import type { Reading, TableStream } from "../table/table";
import { readArrow } from "./arrow";
import { readParquet } from "./parquet";

/** A control character distinguishes it from a text that starts with "PAR1". */
function isParquet(head: Buffer): boolean {
  return head.toString("latin1", 0, 4) === "PAR1" && head.some((byte) => byte < 9 || byte === 0x15);
}

function isArrow(head: Buffer): boolean {
  if (head.length < 12) return false;
  // Before Arrow 0.15, a stream started with the length of its schema, and then the small offset of its table.
  const isOldStream =
    head.readInt32LE(0) > 0 && head[0] % 4 === 0 && [4, 12, 16, 20].includes(head.readInt32LE(4));
  return head.toString("latin1", 0, 7) === "ARROW1\0" || head.readInt32LE(0) === -1 || isOldStream;
}

export const isColumnar = (head: Buffer): boolean => isParquet(head) || isArrow(head);

export async function readColumnar(input: Bytes, reading: Reading): Promise<TableStream> {
  return tableFromRecords(await (isParquet(input.head) ? readParquet : readArrow)(input, reading), reading);
}
