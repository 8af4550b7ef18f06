// Tensors pass through one small buffer, so that no model is too large for the event loop or needs a second copy.
import { setImmediate as nextTurn } from "node:timers/promises";
import { sizeOf, type TensorEntry } from "./header";

const PIECE_VALUES = 1 << 17;

export interface Piece extends TensorEntry {
  /** The index in its tensor of the first value. */
  first: number;
  values: Float64Array;
  /** The same memory as `values`. */
  bytes: Uint8Array;
}

/** Room for each stretch of each tensor in turn; an empty tensor has one too. Each overwrites the last. */
export async function* piecesOf(tensors: TensorEntry[]): AsyncGenerator<Piece> {
  const largest = tensors.reduce((most, { shape }) => Math.max(most, sizeOf(shape)), 0);
  const room = new Float64Array(Math.min(largest, PIECE_VALUES));
  let sinceTurn = 0;
  for (const { name, shape } of tensors) {
    const size = sizeOf(shape);
    for (let first = 0; first === 0 || first < size; first += PIECE_VALUES) {
      const values = room.subarray(0, Math.min(size - first, PIECE_VALUES));
      yield { name, shape, first, values, bytes: new Uint8Array(room.buffer, 0, values.byteLength) };
      sinceTurn += values.length;
      if (sinceTurn < PIECE_VALUES) continue;
      sinceTurn = 0;
      await nextTurn();
    }
  }
}
