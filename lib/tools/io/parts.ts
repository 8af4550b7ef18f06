// The files of a folder that make up its table, as Spark, Dask, DuckDB and pyarrow write them.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { quote, quoteAll } from "../../internal";
import { badFile, type Reading } from "./table/table";

export interface Part {
  /** The folders above it, within the table's, and then its own name. */
  names: string[];
  isLink: boolean;
}

/** These formats' files include deleted or replaced rows, which only their logs identify. */
const LOGGED_TABLES: [sign: RegExp, format: string][] = [
  [/^_delta_log$/, "Delta Lake"],
  [/\.metadata\.json$/, "Iceberg"],
  [/^\.hoodie$/, "Hudi"],
];
const NO_TABLES = /^(md|html|pdf|png|py|ipynb|ya?ml|log|crc)$/;

const byNumber = new Intl.Collator("en", { numeric: true }).compare;
const extensionOf = ({ names }: Part): string =>
  /\.([a-z]\w*)$/.exec(names[names.length - 1].toLowerCase().replace(/\.gz$/, ""))?.[1] ?? "";

/** The data files of a data set that Hugging Face saved. Its folder also holds the results of later steps. */
async function listedIn(folder: string, reading: Reading): Promise<string[]> {
  const { _data_files: files } = JSON.parse(await readFile(join(folder, "state.json"), "utf8"));
  const names = Array.isArray(files) ? files.map((file) => file?.filename) : [];
  if (names.length > 0 && names.every((name) => typeof name === "string")) return names;
  throw badFile(reading, "its state.json lists no data files.");
}

async function filesUnder(folder: string, above: string[], reading: Reading): Promise<Part[]> {
  const entries = await readdir(join(folder, ...above), { withFileTypes: true });
  const entryNamed = (name: string) => entries.find((entry) => entry.name === name);
  if (entryNamed("state.json") && entryNamed("dataset_info.json")) {
    return (await listedIn(join(folder, ...above), reading)).map((name) => {
      const entry = entryNamed(name);
      if (!entry) throw badFile(reading, `its state.json lists ${quote(name)}, which is not there.`);
      return { names: [...above, name], isLink: entry.isSymbolicLink() };
    });
  }
  const splits = entryNamed("dataset_dict.json") ? entries.filter((entry) => entry.isDirectory()) : [];
  if (splits.length > 1)
    reading.notify(
      `its splits are read as one table: ${quoteAll(splits.map(({ name }) => join(...above, name)).sort())}. To keep one apart, name its folder.`,
    );
  const parts: Part[][] = [];
  for (const entry of entries.sort((a, b) => byNumber(a.name, b.name))) {
    const [, logged] = LOGGED_TABLES.find(([sign]) => sign.test(entry.name)) ?? [];
    if (logged)
      throw badFile(
        reading,
        `it is a table of ${logged}, whose files may hold deleted rows. Export it as Parquet.`,
      );
    if (entry.name === "_temporary")
      reading.notify("it has a _temporary folder, so its writer may not have finished.");
    // Hadoop's rule for files that are not data. A partition's key may start with the same characters.
    if (/^[_.]/.test(entry.name) && !(entry.isDirectory() && entry.name.includes("="))) continue;
    const names = [...above, entry.name];
    parts.push(
      entry.isDirectory()
        ? await filesUnder(folder, names, reading)
        : [{ names, isLink: entry.isSymbolicLink() }],
    );
  }
  return parts.flat();
}

/** In the order of their names, with numbers by value. */
export async function partsOf(folder: string, reading: Reading): Promise<Part[]> {
  const files = await filesUnder(folder, [], reading);
  const found = [...new Set(files.map(extensionOf))].filter((extension) => !NO_TABLES.test(extension));
  // Next to other tables, these files are metadata.
  const others = found.filter((extension) => !["json", "txt", ""].includes(extension));
  const kinds = others.length > 0 ? others : found;
  if (kinds.length === 0) throw badFile(reading, "it is a directory that holds no table.");
  if (kinds.length > 1)
    throw badFile(
      reading,
      `it is a directory with files of several kinds: ${quoteAll(kinds)}. Name those to read.`,
    );
  const leftOut = files.filter((file) => extensionOf(file) !== kinds[0]);
  if (leftOut.length > 0) reading.notify(`left out ${quoteAll(leftOut.map(({ names }) => join(...names)))}.`);
  return files.filter((file) => extensionOf(file) === kinds[0]);
}

/** The columns that folders such as "year=2024" stand for. */
export function partitionOf({ names }: Part): Map<string, string> {
  const pairs = names
    .slice(0, -1)
    .map((name) => new URLSearchParams(name.replace(/[+&]/g, encodeURIComponent)));
  const values = pairs.flatMap((pair, depth) => (names[depth].includes("=") ? [...pair] : []));
  return new Map(values.map(([key, value]) => [key, value === "__HIVE_DEFAULT_PARTITION__" ? "" : value]));
}
