// The .fvecs, .bvecs and .ivecs of the nearest-neighbour benchmarks: each row is its length, as an int32, and its values.
import type { FloatArray } from "../../internal";
import type { ByteReader } from "./byte-reader";
import { checkColumnCount } from "./table/limits";
import { badFile, EmptyTableError, type Reading, rowsPerChunk, type TableStream } from "./table/table";
import { unnamedTable } from "./table/unnamed";

const ITEMS = { fvecs: Float32Array, bvecs: Uint8Array, ivecs: Int32Array };

/** Nothing in the content tells these formats from other bytes. */
export const isVecs = (extension: string): extension is keyof typeof ITEMS => Object.hasOwn(ITEMS, extension);

export async function readVecs(
  input: ByteReader,
  extension: keyof typeof ITEMS,
  reading: Reading,
): Promise<TableStream> {
  if (input.head.length === 0) throw new EmptyTableError(reading, "the file is empty.");
  const cols = input.head.length < 4 ? 0 : input.head.readInt32LE();
  if (cols < 1)
    throw badFile(reading, `a .${extension} file starts with its vectors' length, but this does not.`);
  checkColumnCount(cols, reading);
  const Items = ITEMS[extension];
  const rowBytes = 4 + cols * Items.BYTES_PER_ELEMENT;

  async function* blocks(): AsyncGenerator<FloatArray> {
    const bytes = Buffer.alloc(rowsPerChunk(cols) * rowBytes);
    for (let rowsBefore = 0, filled = await input.fill(bytes); filled > 0; filled = await input.fill(bytes)) {
      const rows = Math.ceil(filled / rowBytes);
      const block = new (extension === "ivecs" ? Float64Array : Float32Array)(rows * cols);
      for (let row = 0, at = 0; row < rows; row++, at += rowBytes) {
        const fault =
          at + 4 <= filled && bytes.readInt32LE(at) !== cols
            ? `has ${bytes.readInt32LE(at)} values, but the first has ${cols}`
            : at + rowBytes > filled && "is cut short";
        if (fault) throw badFile(reading, `row ${rowsBefore + row + 1} ${fault}.`);
        block.set(new Items(bytes.buffer, at + 4, cols), row * cols);
      }
      rowsBefore += rows;
      yield block;
    }
  }
  return unnamedTable(blocks(), cols, extension === "ivecs" ? "number" : "float32", reading);
}
