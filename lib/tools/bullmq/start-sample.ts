// The rows from which one worker makes the start of a multi-pass fit.

import { type DataSource, type MatrixView, SparseView, type Steps } from "../../internal";
import { allowsCell, CELL_RULES, type CellRule } from "../io/table/cell-rule";
import type { Shard } from "./options";
import { noRows } from "./protocol";
import type { ShardReader } from "./shard-reader";

/** Of sparse rows, only the entries count. */
const SAMPLE_CELLS = 1 << 21;
/** However few entries the first rows have, the later ones may have more. */
const LEAST_ENTRIES_PER_ROW = 16;
/** The sample is spread over this many shards, in case they are sorted; over more if those are short. */
const SAMPLED_SHARDS = 16;

function rowsWanted({ rows, cols, sparse }: MatrixView, leastRows: number): number {
  const perRow = sparse ? Math.max(sparse.entries / rows, Math.min(cols, LEAST_ENTRIES_PER_ROW)) : cols;
  return Math.max(Math.floor(SAMPLE_CELLS / perRow), 2 * leastRows);
}

/** A bad cell is left for the first pass, which knows its shard and row. */
function copyOfFirst(rows: number, matrix: MatrixView, given: unknown, rule: CellRule): object {
  const mend = (cell: number): number => (allowsCell(rule, cell) ? cell : Number.NaN);
  if (matrix instanceof SparseView) {
    const copy = matrix.copy(rows);
    return {
      ...copy,
      data: copy.data?.map(mend),
      columns: Object(given).columns,
      absent: matrix.sparse.absent,
    };
  }
  const data = new Float64Array(rows * matrix.cols);
  matrix.copyTo(data, 0, rows);
  return { data: data.map(mend), rows, cols: matrix.cols };
}

export function* sampleRows(reader: ShardReader, shards: Shard[], leastRows: number): Steps<DataSource> {
  const stride = Math.ceil(shards.length / SAMPLED_SHARDS);
  const parts: object[] = [];
  let wanted: number | undefined;
  let rows = 0;
  for (let offset = 0; offset < stride; offset++) {
    for (let index = offset; index < shards.length && rows !== wanted; index += stride) {
      const before = rows;
      yield* reader.peek(shards[index], (matrix, _, given) => {
        reader.checkWidth(matrix.cols);
        wanted ??= rowsWanted(matrix, leastRows);
        const share = Math.max(Math.ceil(wanted / Math.ceil(shards.length / stride)), leastRows);
        const end = Math.min(before + share, wanted);
        const count = Math.min(matrix.rows, end - rows);
        parts.push(copyOfFirst(count, matrix, given, CELL_RULES[reader.plan.kind]));
        rows += count;
        return rows < end;
      });
    }
  }
  if (rows === 0) throw noRows();
  return {
    meaning: { names: reader.plan.columns?.names, categories: reader.plan.columns?.categories },
    items: parts.length,
    reopens: false,
    open: () => parts,
  };
}
