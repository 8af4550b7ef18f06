import type { FloatArray } from "../../../internal";
import type { ByteReader } from "../byte-reader";
import { LIMITS, overLimit } from "../table/limits";
import { badFile, EmptyTableError, type Reading, rowsPerChunk, type TableStream } from "../table/table";
import { unnamedTable } from "../table/unnamed";
import { checkNumeric, decode, type NpyHeader, readNpyHeader } from "./npy-items";

interface MatrixHeader extends NpyHeader {
  rows: number;
  cols: number;
  cutShort(): Error;
}

async function readHeader(input: ByteReader, reading: Reading): Promise<MatrixHeader> {
  const header = await readNpyHeader(input, reading);
  checkNumeric(header, reading);
  const { shape, dataOffset, itemSize } = header;
  if (shape[0] === 0)
    throw new EmptyTableError(reading, `its shape is (${shape.join(", ")}), so it has no rows.`);
  if (shape.length < 1 || shape.length > 2 || shape.includes(0)) {
    const advice = shape.length > 2 ? " Save it with np.save(path, X.reshape(len(X), -1))." : "";
    const found = shape.join(", ");
    throw badFile(reading, `its shape is (${found}), but rows and columns were expected.${advice}`);
  }
  const [rows, cols = 1] = shape;
  const cutShort = (): Error =>
    badFile(reading, `the file is cut short: its header promises ${rows} rows of ${cols} values.`);
  if (input.knownSize < dataOffset + rows * cols * itemSize) throw cutShort();
  if (cols > LIMITS.columns)
    throw overLimit(reading, `it has ${cols} columns, but a dense table may have ${LIMITS.columns}.`);
  return { ...header, rows, cols, cutShort };
}

export async function* rowMajorBlocks(input: ByteReader, header: MatrixHeader): AsyncGenerator<FloatArray> {
  const { rows, cols, itemSize } = header;
  const step = rowsPerChunk(cols);
  for (let start = 0; start < rows; start += step) {
    const bytes = new Uint8Array(Math.min(step, rows - start) * cols * itemSize);
    if ((await input.fill(bytes)) < bytes.length) throw header.cutShort();
    yield decode(bytes, header);
  }
}

async function* columnMajorBlocks(input: ByteReader, header: MatrixHeader): AsyncGenerator<FloatArray> {
  const { rows, cols, itemSize, dataOffset } = header;
  const file = await input.randomAccess(dataOffset, rows * cols * itemSize);
  if (file.size < dataOffset + rows * cols * itemSize) throw header.cutShort();
  // Each column costs one read, so a band of rows is larger than a chunk.
  const step = rowsPerChunk(cols);
  const bandRows = Math.min(rows, 8 * step);
  const bytes = new Uint8Array(bandRows * cols * itemSize);
  for (let start = 0; start < rows; start += bandRows) {
    const height = Math.min(bandRows, rows - start);
    await Promise.all(
      Array.from({ length: cols }, (_, column) => {
        const target = bytes.subarray(column * bandRows * itemSize).subarray(0, height * itemSize);
        return file.read(target, dataOffset + (column * rows + start) * itemSize);
      }),
    );
    const band = decode(bytes, header);
    for (let top = 0; top < height; top += step) {
      const count = Math.min(step, height - top);
      const block = new (band.BYTES_PER_ELEMENT === 4 ? Float32Array : Float64Array)(count * cols);
      for (let column = 0; column < cols; column++) {
        for (let row = 0; row < count; row++)
          block[row * cols + column] = band[column * bandRows + top + row];
      }
      yield block;
    }
  }
}

export async function readNpy(input: ByteReader, reading: Reading): Promise<TableStream> {
  const header = await readHeader(input, reading);
  async function* blocks(): AsyncGenerator<FloatArray> {
    yield* (header.isFortran ? columnMajorBlocks : rowMajorBlocks)(input, header);
    if (!header.isFortran && (await input.fill(new Uint8Array(1))) > 0)
      reading.notify("left out what follows its first array.");
  }
  const table = await unnamedTable(blocks(), header.cols, header.isSingle ? "float32" : "number", reading);
  return table.sparse
    ? table
    : { ...table, leastBytes: header.rows * table.columns.length * (header.isSingle ? 4 : 8) };
}
