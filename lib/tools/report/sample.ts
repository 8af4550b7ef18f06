import { isSparse, type Rows, sliceRows, stacked } from "../io/table/rows";
import type { Chunk } from "../io/table/table";
import { detached } from "../io/text/text";

const MAX_ROWS = 4000;
const MAX_CELLS = 1 << 22;

/** A uniform sample of a table's rows, drawn as they stream by. The same rows give the same sample. */
export class RowSample {
  /** One array for each of `labelNames`. */
  readonly labels: string[][];
  private rows: Rows[] = [];
  private seen = 0;
  private randomState = 1;

  constructor(
    private readonly cols: number,
    readonly labelNames: readonly string[],
  ) {
    this.labels = labelNames.map(() => []);
  }

  get matrix(): Rows {
    return stacked(this.rows);
  }

  add({ matrix, labels }: Pick<Chunk, "matrix" | "labels">): void {
    // Sparse rows take only the room of their entries.
    const capacity = isSparse(matrix)
      ? MAX_ROWS
      : Math.max(100, Math.min(MAX_ROWS, Math.floor(MAX_CELLS / this.cols)));
    for (let row = 0; row < matrix.rows; row++, this.seen++) {
      const slot = this.seen < capacity ? this.seen : Math.floor(this.random() * (this.seen + 1));
      if (slot >= capacity) continue;
      this.rows[slot] = sliceRows(matrix, row, row + 1);
      for (const [index, column] of this.labels.entries())
        column[slot] = detached(labels[index][row].slice(0, 200));
    }
  }

  clear(): void {
    this.rows = [];
    this.seen = 0;
    this.randomState = 1;
  }

  /** Park and Miller's generator. */
  private random(): number {
    this.randomState = (this.randomState * 48271) % 0x7fffffff;
    return this.randomState / 0x7fffffff;
  }
}
