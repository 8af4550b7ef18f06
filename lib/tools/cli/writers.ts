import { extname } from "node:path";
import { unparse } from "papaparse";
import { type Matrix, type NumericArray, usageError } from "../../internal";
import { FORMULA } from "../io/text/formulas";
import { Output } from "./output";

export interface OutputColumns {
  columns: readonly string[];
  labelNames: readonly string[];
  /** A sort key for each of `columns`, then for each label, which orders them in the file. */
  places: readonly number[];
}

export interface TableWriter {
  write(matrix: Matrix<NumericArray>, labels: readonly string[][]): Promise<void>;
  /** Completes the files, which are then ready to commit. */
  finish(): Promise<Output[]>;
}

const NPY_HEADER_BYTES = 128;

export function isNpy(path: string): boolean {
  return extname(path).toLowerCase() === ".npy";
}

/** A .npy file holds only numbers, so its labels go beside it. */
export function labelsPathFor(path: string): string {
  return `${path.slice(0, -".npy".length)}.labels.csv`;
}

export function checkTableOutput(path: string): void {
  if (/\.(gz|zip|npz|parquet|arrow|feather|jsonl?|ndjson|xlsx?)$/i.test(path)) {
    throw usageError(
      `cannot write ${extname(path)} files. Name a .csv, .tsv or .npy file, or - for standard output.`,
    );
  }
}

export async function csvWriter(
  path: string,
  { columns, labelNames, places }: OutputColumns,
): Promise<TableWriter> {
  const output = await Output.open(path);
  const delimiter = extname(path).toLowerCase() === ".tsv" ? "\t" : ",";
  // Quoting every likely delimiter keeps a cell whole in a spreadsheet that expects another one.
  const config = { delimiter, escapeFormulae: FORMULA, quotes: (text: string) => /[;,\t]/.test(text) };
  const textCell = (text: string): string => unparse([[text]], config);
  const order = [...places.keys()].sort((a, b) => places[a] - places[b]);
  const line = (cell: (column: number) => string): string => `${order.map(cell).join(delimiter) || '""'}\n`;

  const names = [...columns, ...labelNames];
  await output.write(line((column) => textCell(names[column])));
  return {
    write({ data, rows, cols }, labels) {
      const numberCell = (value: number): string =>
        String(data.BYTES_PER_ELEMENT === 4 ? Number(value.toPrecision(9)) : value);
      const lines = Array.from({ length: rows }, (_, row) =>
        line((column) =>
          column < cols
            ? numberCell(Number(data[row * cols + column]))
            : textCell(labels[column - cols][row]),
        ),
      );
      return output.write(lines.join(""));
    },
    finish: async () => [output],
  };
}

const NPY_TYPES: Record<string, string> = {
  Float64Array: "<f8",
  Float32Array: "<f4",
  Int8Array: "|i1",
  Uint8Array: "|u1",
};

export function npyHeader(type: string, rows: number, cols: number): Buffer {
  const header = Buffer.alloc(NPY_HEADER_BYTES, " ");
  header.write("\x93NUMPY\x01\x00", "latin1");
  header.writeUInt16LE(NPY_HEADER_BYTES - 10, 8);
  header.write(`{'descr': '${type}', 'fortran_order': False, 'shape': (${rows}, ${cols}), }`, 10);
  header.write("\n", NPY_HEADER_BYTES - 1);
  return header;
}

export async function npyWriter(path: string, { columns, labelNames }: OutputColumns): Promise<TableWriter> {
  const output = await Output.open(path);
  const beside =
    labelNames.length > 0
      ? await csvWriter(labelsPathFor(path), { columns: [], labelNames, places: [...labelNames.keys()] })
      : undefined;
  // The header is written last, when the rows have been counted.
  await output.write(Buffer.alloc(NPY_HEADER_BYTES));
  let rowsWritten = 0;
  let type = NPY_TYPES.Float64Array;
  return {
    async write({ data, rows }, labels) {
      rowsWritten += rows;
      type = NPY_TYPES[data[Symbol.toStringTag]];
      await output.write(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
      await beside?.write({ data, rows, cols: 0 }, labels);
    },
    async finish() {
      await output.overwriteStart(npyHeader(type, rowsWritten, columns.length));
      return [...((await beside?.finish()) ?? []), output];
    },
  };
}
