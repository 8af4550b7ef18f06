// partialFit's copy of a matrix, which lets the caller refill it at once.
import { realNames } from "../input/columns";
import { EntryList } from "../input/entry-list";
import { type DataSource, matrixSource } from "../input/source";
import { fitsFloat32 } from "../native/arrays";
import { discard } from "../native/resources";
import { returnBuffer, takeBuffer } from "./staging";

/** The caller releases the copy however its update ends. It may be released more than once. */
export function withPrivateCopy(input: DataSource, threads: number): DataSource {
  const { matrix } = input;
  if (!matrix) return input;
  const [{ columns, absent, hasSums }] = input.open() as [Record<string, unknown>];
  // The copy's columns are in the order of the names that they were matched to.
  const said = { columns: input.meaning.names ?? realNames(columns, matrix.cols), absent, hasSums };
  const sourceOf = (copy: object): DataSource => matrixSource({ ...copy, ...said }, input.meaning);
  const { rows, cols, sparse } = matrix;
  if (sparse) {
    const copy = new EntryList(cols, sparse.absent).addAll(matrix).takeMatrix();
    return { ...sourceOf(copy), release: () => discard(copy.indptr, copy.indices, copy.data) };
  }
  const advice = "Pass smaller batches, or set copy: false.";
  const data = takeBuffer(fitsFloat32(matrix.cellType(0, rows)), rows * cols, advice);
  let isReleased = false;
  const release = (): void => {
    if (!isReleased) returnBuffer(data);
    isReleased = true;
  };
  try {
    matrix.copyTo(data, 0, rows, threads);
    return { ...sourceOf({ data: data.subarray(0, rows * cols), rows, cols }), release };
  } catch (error) {
    release();
    throw error;
  }
}
