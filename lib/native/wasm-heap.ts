// WebAssembly sees only its own heap, so each call's arrays are copied there, and its results back.
import { PcaError } from "../errors";
import {
  CELL_TYPES,
  type CellSource,
  cellBytes,
  type Entries,
  type NumericArray,
  type StridedCells,
} from "./arrays";

export interface Heap {
  wasmMemory: { buffer: ArrayBufferLike };
  _malloc(bytes: number): number;
  _free(address: number): void;
}

/** As binding/napi/arrays/wasm_heap.cpp reads it. The type is Node-API's number, and matters only for floats. */
type HeapArray = [type: number, address: number, bytes: number];

const FLOAT_TYPES: Record<string, number> = { Float32Array: 7, Float64Array: 8 };

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  byteLength > 0 ? new Uint8Array(buffer, byteOffset, byteLength) : new Uint8Array(0);

/** The heap's copies of one call's arrays. */
export class Loan {
  readonly #blocks: number[] = [];
  readonly #results: [to: NumericArray, from: HeapArray][] = [];

  constructor(private readonly heap: Heap) {}

  input(array: NumericArray): HeapArray {
    const copy = this.#reserve(array.byteLength, array);
    this.#view(copy).set(bytesOf(array));
    return copy;
  }

  /** Of an object's own fields. */
  inputsIn(fields: object): object {
    const lent = Object.entries(fields).map(([name, value]) => [
      name,
      ArrayBuffer.isView(value) ? this.input(value as NumericArray) : value,
    ]);
    return Object.fromEntries(lent);
  }

  output(array: NumericArray): HeapArray {
    const copy = this.#reserve(array.byteLength, array);
    this.#results.push([array, copy]);
    return copy;
  }

  /** No more than `most` rows of them. */
  cells(cells: CellSource, most = Infinity): unknown[] {
    if (cells.length > 1) return this.#strided(cells as StridedCells, most);
    if (ArrayBuffer.isView(cells[0])) return [this.input(cells[0])];
    const { indices, values, ...rest } = cells[0] as Entries;
    return [{ ...this.inputsIn(rest), indices: this.cells(indices), values: values && this.cells(values) }];
  }

  /** Only these rows' cells are copied, and gaplessly: they may lie all over a large array. */
  #strided(
    [data, given, cols, type, offset, rowStep, colStep, columns]: StridedCells,
    most: number,
  ): unknown[] {
    const rows = Math.min(given, most);
    const size = cellBytes(CELL_TYPES[type]);
    // Native code refuses what is shorter than its shape.
    if (offset + Math.max((rows - 1) * rowStep, 0) >= data.byteLength / size && rows > 0)
      return [this.#reserve(0), rows, cols, type, 0, cols, 1, undefined];
    const copy = this.#reserve(rows * cols * size);
    const [from, to] = [bytesOf(data), this.#view(copy)];
    const runCells = colStep !== 1 || columns ? 1 : rowStep === cols ? rows * cols : cols;
    for (let cell = 0; cell < rows * cols; cell += runCells) {
      const column = cell % cols;
      const start =
        size * (offset + ((cell - column) / cols) * rowStep + (columns?.[column] ?? column) * colStep);
      if (runCells > 1) to.set(from.subarray(start, start + size * runCells), size * cell);
      else for (let byte = 0; byte < size; byte++) to[size * cell + byte] = from[start + byte];
    }
    return [copy, rows, cols, type, 0, cols, 1, undefined];
  }

  /** Frees the copies, after those of the outputs have gone back if the call has `succeeded`. */
  end(succeeded: boolean): void {
    for (const [to, from] of succeeded ? this.#results : []) bytesOf(to).set(this.#view(from));
    for (const address of this.#blocks) this.heap._free(address);
  }

  #reserve(bytes: number, like?: NumericArray): HeapArray {
    const address = bytes < 2 ** 31 ? this.heap._malloc(bytes) >>> 0 : 0;
    if (address === 0) {
      throw new PcaError(
        "ERR_LIMIT_EXCEEDED",
        `WebAssembly's 4 GB of memory has no room for ${bytes} more bytes. Pass smaller batches.`,
      );
    }
    this.#blocks.push(address);
    return [FLOAT_TYPES[like?.[Symbol.toStringTag] ?? ""] ?? 0, address, bytes];
  }

  #view([, address, bytes]: HeapArray): Uint8Array {
    return new Uint8Array(this.heap.wasmMemory.buffer, address, bytes);
  }
}
