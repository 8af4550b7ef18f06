// partialFit's copy of a matrix, which lets the caller refill it at once.
import { realNames } from "../input/columns";
import type { FloatArray } from "../input/matrix";
import { type DataSource, matrixSource } from "../input/source";
import { SparseView } from "../input/sparse-view";
import { addon } from "../native/addon";
import { allocateFloats, discard } from "../native/resources";

const MOST_IDLE_BYTES = 32 << 20;
/** The last copy serves the next, as fresh pages cost more than the copy that fills them. */
let idle: ArrayBuffer | undefined;

function takeBuffer(isFloat32: boolean, length: number): FloatArray {
  const [Type, buffer] = [isFloat32 ? Float32Array : Float64Array, idle];
  if (buffer && buffer.byteLength >= length * Type.BYTES_PER_ELEMENT) {
    idle = undefined;
    return new Type(buffer, 0, length);
  }
  const fresh = allocateFloats(isFloat32, length, "Pass smaller batches, or set copy: false.");
  if (length > 0) addon().prepareResult(fresh);
  return fresh;
}

function returnBuffer(buffer: ArrayBuffer): void {
  const unwanted = buffer.byteLength > MOST_IDLE_BYTES ? buffer : idle;
  if (unwanted !== buffer) idle = buffer;
  if (unwanted) discard({ buffer: unwanted });
}

/** The caller releases the copy however its update ends. It may be released more than once. */
export function withPrivateCopy(input: DataSource, threads: number): DataSource {
  const { matrix, meaning } = input;
  if (!matrix) return input;
  const [{ columns, absent, hasSums, categories }] = input.open() as [Record<string, unknown>];
  if (matrix instanceof SparseView) {
    const copy = matrix.copy();
    const said = { columns: Array.isArray(columns) ? [...columns] : undefined, absent, hasSums };
    return {
      ...matrixSource({ ...copy, ...said }, meaning),
      release: () => discard(copy.indptr, copy.indices, copy.data ?? copy.indices),
    };
  }
  const { rows, cols } = matrix;
  let data: FloatArray | undefined = takeBuffer(matrix.fitsFloat32(), rows * cols);
  const release = (): void => {
    if (data) returnBuffer(data.buffer as ArrayBuffer);
    data = undefined;
  };
  try {
    matrix.copyTo(data, 0, rows, threads);
    // The copy's columns are in the order of the names that they were matched to.
    return {
      ...matrixSource(
        { data, rows, cols, columns: meaning.names ?? realNames(columns, cols), categories },
        meaning,
      ),
      release,
    };
  } catch (error) {
    release();
    throw error;
  }
}
