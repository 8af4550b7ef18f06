import { getHeapStatistics } from "node:v8";
import { overLimit, requireToHold } from "./limits";
import { stacked } from "./rows";
import type { Chunk, OpenTable, Reading } from "./table";

/** V8's bytes for a string and its slots in two arrays, not counting its characters. */
const LABEL_OVERHEAD = 40;

/** All of a table's rows as one chunk. It closes the table. `advice` says what to do if they do not fit. */
export async function collect(
  table: Omit<OpenTable, "fractionRead">,
  reading: Reading,
  advice: string,
): Promise<Pick<Chunk, "matrix" | "labels">> {
  const chunks: Chunk[] = [];
  try {
    requireToHold(table.leastBytes ?? 0, true, advice);
    let [bytes, labelBytes] = [0, 0];
    for await (const chunk of table.chunks) {
      reading.signal?.throwIfAborted();
      bytes += chunk.matrix.data.byteLength;
      requireToHold(bytes, false, advice);
      for (const column of chunk.labels)
        for (const text of column) labelBytes += LABEL_OVERHEAD + text.length;
      // V8 ends the process when its heap is full.
      if (labelBytes > getHeapStatistics().heap_size_limit / 2)
        throw overLimit(reading, `its labels would fill half of Node's heap. ${advice}`);
      chunks.push(chunk);
    }
  } finally {
    await table.close();
  }
  return {
    matrix: stacked(chunks.map(({ matrix }) => matrix)),
    labels: table.labelNames.map((_, index) => chunks.flatMap(({ labels }) => labels[index])),
  };
}
