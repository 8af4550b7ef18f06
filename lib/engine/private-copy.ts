// partialFit's copy of a matrix, which lets the caller refill it at once.
import { EntryList } from "../input/entry-list";
import { denseView } from "../input/matrix-view";
import { type DataSource, matrixSource } from "../input/source";
import { fitsFloat32 } from "../native/arrays";
import { returnBuffer, takeBuffer } from "./staging";

export function withPrivateCopy(input: DataSource, threads: number): DataSource {
  const { matrix } = input;
  if (!matrix) return input;
  if (matrix.sparse)
    return matrixSource(new EntryList(matrix.cols, matrix.sparse.absent).addAll(matrix).takeMatrix());
  const advice = "Pass smaller batches, or set copy: false.";
  const data = takeBuffer(fitsFloat32(matrix.cellType(0, matrix.rows)), matrix.rows * matrix.cols, advice);
  matrix.copyTo(data, 0, matrix.rows, threads);
  return { ...matrixSource(denseView(data, matrix.rows, matrix.cols)), release: () => returnBuffer(data) };
}
