// The folder that 10x Genomics' Cell Ranger writes: a matrix of genes by cells, with a file of names for each side.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { quoteAll } from "../../internal";
import { ByteReader } from "./byte-reader";
import type { OpenFile } from "./folder";
import { badFile, type Chunk, type Reading, type TableStream } from "./table/table";
import { detached, textBlocks } from "./text/text";
import { beforeTransposing, transposed } from "./transpose";

/** GEO puts a sample's name before each. Versions before 3 call the features genes. */
const FILES = [/matrix\.mtx(\.gz)?$/, /barcodes\.tsv(\.gz)?$/, /(features|genes)\.tsv(\.gz)?$/];

/** The names of the matrix, the barcodes and the features, if the folder has one of each. */
export async function tenxFiles(folder: string): Promise<string[] | undefined> {
  const names = (await readdir(folder)).filter((name) => !name.startsWith("."));
  // A file may lie unpacked beside its archive.
  const distinct = names.filter((name) => !(name.endsWith(".gz") && names.includes(name.slice(0, -3))));
  const found = FILES.map((pattern) => distinct.filter((name) => pattern.test(name)));
  return found.every(({ length }) => length === 1) ? found.flat() : undefined;
}

async function linesOf(path: string, reading: Reading): Promise<string[][]> {
  const input = await ByteReader.open(path);
  const lines: string[][] = [];
  try {
    for await (const block of textBlocks(input, reading))
      for (const line of block.split("\n")) if (line) lines.push(detached(line).split("\t", 3));
  } finally {
    await input.close();
  }
  return lines;
}

/** Cells are the rows, and genes are named by their symbols, as in Scanpy and Seurat. */
export async function readTenx(
  folder: string,
  [matrixName, ...lists]: readonly string[],
  reading: Reading,
  openFile: OpenFile,
): Promise<TableStream> {
  const [barcodes, features] = await Promise.all(lists.map((name) => linesOf(join(folder, name), reading)));
  const kinds = [...new Set(features.map(([, , kind]) => kind))];
  if (kinds.length > 1)
    reading.notify(`its features are of several kinds, and all are read: ${quoteAll(kinds)}.`);
  const inner = beforeTransposing(reading);
  const labels = inner.options.labels?.filter((name) => name !== "barcode");
  const name = join(reading.name, matrixName);
  const file = await openFile(join(folder, matrixName), {
    ...inner,
    name,
    options: { ...inner.options, labels },
  });

  async function* chunks(): AsyncGenerator<Chunk> {
    let genes = 0;
    for await (const chunk of file.chunks) {
      genes += chunk.matrix.rows;
      yield chunk;
    }
    if (genes === features.length && file.columns.length === barcodes.length) return;
    throw badFile(
      reading,
      `${matrixName} is ${genes} × ${file.columns.length}, but there are ${features.length} features and ${barcodes.length} barcodes.`,
    );
  }
  return transposed({ ...file, chunks: chunks() }, reading, {
    columns: features.map(([id, symbol = id]) => symbol),
    rows: { label: "barcode", names: barcodes.map(([barcode]) => barcode) },
  });
}
