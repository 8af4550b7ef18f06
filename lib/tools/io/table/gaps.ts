// What --on-missing does to a table's rows, for the models that refuse missing cells.

import { invalidInput, message, quote } from "../../../internal";
import type { CellRule } from "./cell-rule";
import { suggest } from "./options";
import { columnOf, isSparse, type Rows, sliceRows, stacked, startOf } from "./rows";
import { type Chunk, defaultColumnName } from "./table";

export type OnMissing = "drop" | "mean";
export type MissingStrategy = { action: "drop" } | { action: "fill"; means: number[] };
export type LabelledRows = Pick<Chunk, "matrix" | "labels">;

export const allowingMissing = (cells: CellRule): CellRule => ({ ...cells, allowsMissing: true });

/** The running mean of each column's observed cells. Unlike a sum, it keeps a constant column exact. */
export class ColumnMeans {
  /** The means, then the counts. */
  constructor(readonly state: Float64Array) {}

  static ofNoRows(cols: number): ColumnMeans {
    return new ColumnMeans(new Float64Array(2 * cols));
  }

  get #cols(): number {
    return this.state.length / 2;
  }

  /** A cell that sparse rows lack counts as 0. */
  addRows(matrix: Rows): void {
    const { data, rows, cols } = matrix;
    for (let cell = 0; cell < data.length; cell++) {
      if (!Number.isNaN(data[cell])) this.#add(columnOf(matrix, cell), data[cell], 1);
    }
    if (!isSparse(matrix)) return;
    const zeros = new Int32Array(cols).fill(rows);
    for (const column of matrix.indices) zeros[column]--;
    for (let column = 0; column < cols; column++) if (zeros[column] > 0) this.#add(column, 0, zeros[column]);
  }

  merge({ state }: ColumnMeans): void {
    for (let j = 0; j < this.#cols; j++) {
      if (state[this.#cols + j] > 0) this.#add(j, state[j], state[this.#cols + j]);
    }
  }

  /** Throws if a column has no observed cell. */
  strategy(names: readonly string[] | undefined): MissingStrategy {
    const empty = this.state.subarray(this.#cols).indexOf(0);
    if (empty < 0) return { action: "fill", means: [...this.state.subarray(0, this.#cols)] };
    const name = names?.[empty] ?? defaultColumnName(empty);
    throw invalidInput(
      message`column ${quote(name)} has no value, so it has no mean to fill in. To leave it out, use ${suggest("labels", name)}.`,
    );
  }

  #add(column: number, mean: number, count: number): void {
    const { state } = this;
    state[this.#cols + column] += count;
    const share = count / state[this.#cols + column];
    // Scaled before they are subtracted, so that huge values of either sign do not overflow.
    state[column] += mean * share - state[column] * share;
  }
}

/** Applies a strategy to the chunks of one pass. */
export class MissingHandler {
  /** The rows dropped or the cells filled so far. */
  touched = 0;

  constructor(readonly strategy: MissingStrategy) {}

  /** It may overwrite the chunk's cells, and may leave no rows. */
  apply(rows: LabelledRows): LabelledRows {
    if (this.strategy.action === "drop") return this.#withoutIncompleteRows(rows);
    const { means } = this.strategy;
    const { data } = rows.matrix;
    for (let cell = 0; cell < data.length; cell++) {
      if (!Number.isNaN(data[cell])) continue;
      data[cell] = means[columnOf(rows.matrix, cell)];
      this.touched++;
    }
    return rows;
  }

  #withoutIncompleteRows({ matrix, labels }: LabelledRows): LabelledRows {
    const kept: number[] = [];
    const runs: Rows[] = [];
    let first = 0;
    for (let row = 0; row < matrix.rows; row++) {
      if (matrix.data.subarray(startOf(matrix, row), startOf(matrix, row + 1)).includes(Number.NaN)) {
        if (row > first) runs.push(sliceRows(matrix, first, row));
        first = row + 1;
      } else kept.push(row);
    }
    if (first === 0) return { matrix, labels };
    this.touched += matrix.rows - kept.length;
    return {
      matrix: stacked([...runs, sliceRows(matrix, first, matrix.rows)]),
      labels: labels.map((column) => kept.map((row) => column[row])),
    };
  }
}

export function describeHandled({ strategy, touched }: Pick<MissingHandler, "strategy" | "touched">): string {
  const [count, s] = [touched.toLocaleString("en-US"), touched === 1 ? "" : "s"];
  return strategy.action === "drop"
    ? `left out ${count} row${s} with a missing cell.`
    : `filled ${count} missing cell${s} with the column's mean.`;
}
