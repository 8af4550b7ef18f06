// The rows from which one worker makes the start of a multi-pass fit.
import {
  type Absent,
  allowsCell,
  denseView,
  EntryList,
  type FloatArray,
  familyOf,
  type MatrixView,
  type Steps,
  viewMatrix,
} from "../../internal";
import type { Shard } from "./options";
import { noRows } from "./protocol";
import type { ShardReader } from "./shard-reader";

/** Of sparse rows, only the entries count. */
const SAMPLE_CELLS = 1 << 21;
/** However few entries the first rows have, the later ones may have more. */
const LEAST_ENTRIES_PER_ROW = 16;
/** The sample is spread over this many shards, in case they are sorted; over more if those are short. */
const SAMPLED_SHARDS = 16;

interface Sample {
  wanted: number;
  /** Puts the matrix's first `count` rows after the `before` that it has. */
  add(matrix: MatrixView, count: number, before: number): void;
  view(rows: number, mend: (cells: FloatArray) => FloatArray): MatrixView;
}

function denseSample(cols: number, wanted: number): Sample {
  const cells = new Float64Array(wanted * cols);
  return {
    wanted,
    add: (matrix, count, before) => matrix.copyTo(cells.subarray(before * cols), 0, count),
    view: (rows, mend) => denseView(mend(cells.subarray(0, rows * cols)), rows, cols),
  };
}

function sparseSample(cols: number, wanted: number, absent: Absent): Sample {
  const list = new EntryList(cols, absent);
  return {
    wanted,
    add: (matrix, count) => list.addAll(matrix, count),
    view(rows, mend) {
      const { starts: indptr, columns: indices, values } = list.take();
      return viewMatrix(
        { format: "csr", data: mend(values), indices, indptr, rows, cols, absent },
        { firstRow: 0 },
      );
    },
  };
}

function sampleLike({ rows, cols, sparse }: MatrixView, leastRows: number): Sample {
  const perRow = sparse ? Math.max(sparse.entries / rows, Math.min(cols, LEAST_ENTRIES_PER_ROW)) : cols;
  const wanted = Math.max(Math.floor(SAMPLE_CELLS / perRow), 2 * leastRows);
  return sparse ? sparseSample(cols, wanted, sparse.absent) : denseSample(cols, wanted);
}

export function* sampleRows(reader: ShardReader, shards: Shard[], leastRows: number): Steps<MatrixView> {
  const stride = Math.ceil(shards.length / SAMPLED_SHARDS);
  let sample: Sample | undefined;
  let rows = 0;
  for (let offset = 0; offset < stride; offset++) {
    for (let index = offset; index < shards.length && rows !== sample?.wanted; index += stride) {
      const before = rows;
      yield* reader.peek(shards[index], (matrix) => {
        reader.checkWidth(matrix.cols);
        sample ??= sampleLike(matrix, leastRows);
        const share = Math.max(Math.ceil(sample.wanted / Math.ceil(shards.length / stride)), leastRows);
        const end = Math.min(before + share, sample.wanted);
        const count = Math.min(matrix.rows, end - rows);
        sample.add(matrix, count, rows);
        rows += count;
        return rows < end;
      });
    }
  }
  if (!sample) throw noRows();
  // A bad cell is left for the first pass, which knows its shard and row.
  const rule = familyOf(reader.plan.kind).cells;
  return sample.view(rows, (cells) => cells.map((cell) => (allowsCell(rule, cell) ? cell : Number.NaN)));
}
