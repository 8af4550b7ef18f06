// Formats that are recognised by their first bytes, but not read.
const SAVE = "Save the table as Parquet or .npy.";
const UNPACK = "Unpack it, or use gzip.";

const FORMATS: [opening: string | RegExp, advice: string][] = [
  ["\xd0\xcf\x11\xe0", "it is an Excel workbook. Save the sheet as CSV."],
  [/^BZh[1-9]1AY&SY/, `it is compressed with bzip2. ${UNPACK}`],
  ["\xfd7zXZ", `it is compressed with xz. ${UNPACK}`],
  ["\x28\xb5\x2f\xfd", `it is compressed with Zstandard. ${UNPACK}`],
  ["\x04\x22\x4d\x18", `it is compressed with LZ4. ${UNPACK}`],
  ["7z\xbc\xaf", `it is a 7-Zip archive. ${UNPACK}`],
  ["\x89HDF", `it is an HDF5 file, as .h5ad and netCDF-4 files are. ${SAVE}`],
  ...["\x02", "\x03", "\x04", "\x05"].map((protocol): [string, string] => [
    `\x80${protocol}`,
    `it is a Python pickle. ${SAVE}`,
  ]),
  ["FEA1", "it is in the first Feather format. Save it again with pyarrow's defaults."],
  ["PARE", "it is encrypted Parquet. Decrypt it first."],
  [
    /^.{4}\0{4}\{\s*"/s,
    `it is a safetensors file. If it is a model, load it; if it is data, save the tensor as .npy.`,
  ],
  ["GGUF", `it is a GGUF model. Save the tensor as .npy.`],
  ["Obj\x01", `it is an Avro file. ${SAVE}`],
  [/^ORC[^ -~\t]/, `it is an ORC file. ${SAVE}`],
  ["SQLite format 3\0", "it is an SQLite database. Export the table as CSV."],
  [/^.{8}DUCK[^ -~].?\0/s, "it is a DuckDB database. Export the table as Parquet."],
  ["PGCOPY\n\xff", "it is PostgreSQL's binary COPY format. Copy the table as CSV."],
  ["PGDMP\x01", "it is a PostgreSQL dump. Restore it, and copy the table as CSV."],
  ["MATLAB 5.0 MAT-file", `it is a MATLAB file. ${SAVE}`],
  [/^(RD[AX][23]\n|X\n\0\0\0)/, "it is an R data file. Save the table with write.csv."],
  [/^\$FL[23]@/, "it is an SPSS file. Save the table as CSV."],
  ["<stata_dta>", "it is a Stata file. Save the table as CSV."],
  ["version https://git-lfs", "it is a Git LFS pointer, not the data. Run: git lfs pull"],
];

/** Whether bytes that are not UTF-8 are no text at all. UTF-16 has a mark, or a zero in most of its characters. */
export function isBinary(head: Buffer, delimiter = ""): boolean {
  const zerosAt = (parity: number): number =>
    head.filter((byte, at) => at % 2 === parity && byte === 0).length;
  const [even, odd] = [zerosAt(0), zerosAt(1)];
  const isUtf16 =
    /^(\xff\xfe|\xfe\xff)/.test(head.toString("latin1")) ||
    (Math.min(even, odd) === 0 && even + odd > 0.4 * head.length);
  return (
    !isUtf16 && head.some((byte) => byte < 32 && !`\t\n\f\r${delimiter}`.includes(String.fromCharCode(byte)))
  );
}

/** `head` holds the file's first bytes, one to a character. */
export function adviceIfUnreadable(head: string): string | undefined {
  return FORMATS.find(([opening]) =>
    typeof opening === "string" ? head.startsWith(opening) : opening.test(head),
  )?.[1];
}
