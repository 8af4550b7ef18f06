// A zip archive of .npy files: one of SciPy's sparse matrices, or dense arrays.

import { type FloatArray, quote, quoteAll } from "../../../internal";
import { ByteReader } from "../byte-reader";
import { allocateFor, checkSizes, inSteps } from "../sparse/entries";
import { matrixTable } from "../sparse/sparse-table";
import { NumberReader } from "../table/numbers";
import { badFile, type Reading, type TableStream } from "../table/table";
import { readNpy, rowMajorBlocks } from "./npy";
import { checkNumeric, type NpyHeader, readNpyHeader } from "./npy-items";
import { type ZipMember, zipMembers } from "./zip";

class Archive {
  constructor(
    readonly members: ReadonlyMap<string, ZipMember>,
    readonly reading: Reading,
  ) {}

  open(name: string): Promise<ByteReader> {
    const member = this.members.get(name);
    if (!member) throw badFile(this.reading, `its sparse matrix lacks the array ${quote(name)}.`);
    return ByteReader.open(member.open(), member.size);
  }

  async use<Result>(
    name: string,
    read: (header: NpyHeader, input: ByteReader) => Promise<Result>,
  ): Promise<Result> {
    const input = await this.open(name);
    try {
      return await read(await readNpyHeader(input, this.reading), input);
    } finally {
      await input.close();
    }
  }

  /** A short word, stored as bytes or as UTF-32. */
  word(name: string): Promise<string> {
    return this.use(name, async (_, input) => {
      const bytes = Buffer.alloc(64);
      await input.fill(bytes);
      return bytes.toString("latin1").replaceAll("\0", "");
    });
  }

  /** All of an array, in the order in which it is stored. `store` puts each block in its place. */
  #flat<Data>(
    name: string,
    make: (length: number, header: NpyHeader) => Data,
    store: (data: Data, block: FloatArray, offset: number) => void,
  ): Promise<Data> {
    return this.use(name, async (header, input) => {
      const length = header.shape.reduce((product, size) => product * size, 1);
      const cutShort = (): Error =>
        badFile(this.reading, `its array ${quote(name)} is cut short: its header promises ${length} values.`);
      checkNumeric(header, this.reading);
      if (input.knownSize < header.dataOffset + length * header.itemSize) throw cutShort();
      checkSizes({ entries: length }, this.reading, quote(name));
      const data = make(length, header);
      let offset = 0;
      for await (const block of rowMajorBlocks(input, { ...header, rows: length, cols: 1, cutShort })) {
        store(data, block, offset);
        offset += block.length;
      }
      return data;
    });
  }

  values(name: string): Promise<FloatArray> {
    return this.#flat(
      name,
      (length, { isSingle }) =>
        allocateFor<FloatArray>(this.reading, isSingle ? Float32Array : Float64Array, length),
      (data, block, offset) => data.set(block, offset),
    );
  }

  /** Each is a whole number from 0 to `most`. */
  indices(name: string, most: number): Promise<Int32Array> {
    return this.#flat<Int32Array>(
      name,
      (length) => allocateFor(this.reading, Int32Array, length),
      (data, block, offset) => {
        data.set(block, offset);
        for (let at = 0; at < block.length; at++) {
          if (block[at] === data[offset + at] && block[at] >= 0 && block[at] <= most) continue;
          throw badFile(
            this.reading,
            `${name}[${offset + at}] is ${block[at]}, but must be from 0 to ${most}.`,
          );
        }
      },
    );
  }
}

/** For each of `count` entries, the row of a CSR matrix or the column of a CSC one. There are `size` of those. */
async function expandPointers(archive: Archive, size: number, count: number): Promise<Int32Array> {
  const { reading } = archive;
  const indptr = await archive.indices("indptr", count);
  if (indptr.length !== size + 1 || indptr[0] !== 0 || indptr[size] !== count)
    throw badFile(
      reading,
      `indptr must have ${size + 1} values, from 0 to ${count}, to fit the shape and the data.`,
    );
  const owners = allocateFor(reading, Int32Array, count);
  await inSteps(size, reading, (first, end) => {
    for (let at = first; at < end; at++) {
      if (indptr[at + 1] < indptr[at])
        throw badFile(reading, `indptr[${at + 1}] is less than the value before it.`);
      owners.fill(at, indptr[at], indptr[at + 1]);
    }
  });
  return owners;
}

async function readCoordinates(archive: Archive, format: string, [rows, cols]: FloatArray, count: number) {
  if (format === "csr")
    return [await expandPointers(archive, rows, count), await archive.indices("indices", cols - 1)];
  if (format === "csc")
    return [await archive.indices("indices", rows - 1), await expandPointers(archive, cols, count)];
  return [await archive.indices("row", rows - 1), await archive.indices("col", cols - 1)];
}

async function readSparse(archive: Archive): Promise<TableStream> {
  const { reading } = archive;
  const format = await archive.word("format");
  if (!["csr", "csc", "coo"].includes(format)) {
    const advice = "Save it with scipy.sparse.save_npz(path, X.tocsr()).";
    throw badFile(
      reading,
      `its sparse format is ${quote(format)}, but only csr, csc and coo are read. ${advice}`,
    );
  }
  const shape = await archive.values("shape");
  if (shape.length !== 2 || !shape.every((size) => Number.isInteger(size) && size > 0))
    throw badFile(
      reading,
      `its shape is (${shape.subarray(0, 8).join(", ")}), but rows and columns were expected.`,
    );
  const [rows, cols] = shape;
  checkSizes({ rows, columns: cols }, reading, "its shape");

  const data = await archive.values("data");
  const count = data.length;
  const [row, col] = await readCoordinates(archive, format, shape, count);
  if (row.length !== count || col.length !== count)
    throw badFile(reading, `it has ${count} values, but ${row.length} row and ${col.length} column indices.`);
  const numbers = new NumberReader(reading, false);
  await inSteps(reading.options.missing?.length ? count : 0, reading, (first, end) => {
    for (let entry = first; entry < end; entry++) data[entry] = numbers.read(data[entry], false) as number;
  });
  return matrixTable({ row, col, data, count }, rows, cols, reading);
}

/** np.savez numbers the arrays that it is given without names. */
const looksSavedByHand = (names: string[]): boolean =>
  [
    ["indices", "indptr"],
    ["row", "col"],
    ["arr_0", "arr_1", "arr_2", "arr_3"],
  ].some((parts) => parts.every((part) => names.includes(part)));

/** The only array, or the only one with two dimensions. */
async function readDense(archive: Archive): Promise<TableStream> {
  const { reading } = archive;
  const names = [...archive.members.keys()];
  const matrices: string[] = [];
  for (const name of names) {
    if (names.length === 1 || (await archive.use(name, async ({ shape }) => shape.length === 2)))
      matrices.push(name);
  }
  if (matrices.length === 0 && looksSavedByHand(names)) {
    const found = `its arrays (${quoteAll(names)}) look like the parts of a sparse matrix`;
    throw badFile(reading, `${found}. Save the matrix with scipy.sparse.save_npz(path, X).`);
  }
  if (matrices.length !== 1) {
    const found = `${matrices.length} of its arrays (${quoteAll(names)}) have two dimensions`;
    throw badFile(reading, `${found}. Save the one to read with np.save(path, X).`);
  }
  const others = names.filter((name) => name !== matrices[0]);
  if (others.length > 0)
    reading.notify(`read its array ${quote(matrices[0])}, and left out ${quoteAll(others)}.`);
  return readNpy(await archive.open(matrices[0]), reading);
}

export async function readNpz(input: ByteReader, reading: Reading): Promise<TableStream> {
  const arrays = (await zipMembers(await input.randomAccess(0))).filter(({ name }) => name.endsWith(".npy"));
  if (arrays.length === 0)
    throw badFile(reading, "it is a zip archive, as .xlsx files are. Unpack it, or save the table as CSV.");
  const members = new Map(arrays.map((member) => [member.name.slice(0, -".npy".length), member]));
  const isSparse = members.has("format") && members.has("shape");
  return (isSparse ? readSparse : readDense)(new Archive(members, reading));
}
