// partialFit's copy of a matrix, which lets the caller refill it at once.
import { realNames } from "../input/columns";
import { EntryList } from "../input/entry-list";
import { type DataSource, matrixSource } from "../input/source";
import { fitsFloat32 } from "../native/arrays";
import { returnBuffer, takeBuffer } from "./staging";

export function withPrivateCopy(input: DataSource, threads: number): DataSource {
  const { matrix } = input;
  if (!matrix) return input;
  const [{ columns, absent, hasSums }] = input.open() as [Record<string, unknown>];
  // The copy's columns are in the order of the names that they were matched to.
  const said = { columns: input.meaning.names ?? realNames(columns, matrix.cols), absent, hasSums };
  const sourceOf = (copy: object): DataSource => matrixSource({ ...copy, ...said }, input.meaning);
  if (matrix.sparse)
    return sourceOf(new EntryList(matrix.cols, matrix.sparse.absent).addAll(matrix).takeMatrix());
  const advice = "Pass smaller batches, or set copy: false.";
  const data = takeBuffer(fitsFloat32(matrix.cellType(0, matrix.rows)), matrix.rows * matrix.cols, advice);
  matrix.copyTo(data, 0, matrix.rows, threads);
  return {
    ...sourceOf({ data: data.subarray(0, matrix.rows * matrix.cols), rows: matrix.rows, cols: matrix.cols }),
    release: () => returnBuffer(data),
  };
}
