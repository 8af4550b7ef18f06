import { type Command, InvalidArgumentError, Option } from "commander";
import { checkReadOptions, type ReadOptions, VECTOR_TYPES } from "../io/table/options";

export function parseNumberFlag(text: string): number {
  if (!text.trim() || Number.isNaN(Number(text))) throw new InvalidArgumentError("Expected a number.");
  return Number(text);
}

function repeatable<Value>(parse: (text: string) => Value): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function addDeviceFlags(command: Command): Command {
  return command
    .option("--device <device>", "auto, cpu, cuda or cuda:N (default: auto)")
    .option("--threads <n>", "the most CPU threads to use (default: all)", parseNumberFlag);
}

export interface ReadingFlags
  extends Omit<ReadOptions, "labels" | "features" | "skipLines" | "onNotice" | "categories"> {
  label?: string[];
  feature?: string[];
  skipLine?: number[];
  category?: string[];
  allCategories?: boolean;
  quiet?: boolean;
}

/** A repeatable flag is named for one item of the list that it fills. */
export const ITEM_FLAGS: Record<string, keyof ReadingFlags> = {
  labels: "label",
  features: "feature",
  skipLines: "skipLine",
  categories: "category",
};

const DELIMITER_NAMES = new Map([
  ["tab", "\t"],
  ["\\t", "\t"],
  ["space", " "],
]);

export function addReadingFlags(command: Command): Command {
  return command
    .option("-q, --quiet", "print no progress, summary or notices")
    .optionsGroup("Reading:")
    .option("--label <column>", "keep a column as a label, even if numeric (repeatable)", repeatable(String))
    .option(
      "--feature <column>",
      "read a column as numbers, even if like an id (repeatable)",
      repeatable(String),
    )
    .option(
      "--category <column>",
      "give a column a feature for each of its levels (repeatable)",
      repeatable(String),
    )
    .addOption(
      new Option("--all-categories", "the same for every text column of at most 30 levels").conflicts(
        "category",
      ),
    )
    .option("--columns <a,b,...>", "read only these columns as numbers; a..b is a run of them", (text) =>
      text.split(","),
    )
    .option("--missing <word>", "one more word for a missing value (repeatable)", repeatable(String))
    .option(
      "--delimiter <separator>",
      'what separates cells: one character, "::", "tab" or "space"',
      (text) => DELIMITER_NAMES.get(text) ?? text,
    )
    .addOption(
      new Option(
        "--quotes <style>",
        'how a quote is written in a quoted cell: "", \\" or no quoting',
      ).choices(["doubled", "backslash", "none"]),
    )
    .addOption(new Option("--decimal <mark>", "the decimal mark").choices([".", ","]))
    .option("--header", "the first row names the columns")
    .option("--no-header", "the first row is data")
    .option("--skip-line <n>", "leave out a line, counted from 1 (repeatable)", repeatable(parseNumberFlag))
    .option("--encoding <name>", "such as windows-1252 or utf-16le (default: utf-8)")
    .option(
      "--triplets <row,column[,value]>",
      "read a long table, with a line for each cell; its columns by name, or by position from 1",
      (text) => text.split(","),
    )
    .addOption(
      new Option(
        "--absent <meaning>",
        "what a cell is that a sparse file lacks (default: as the model was fitted, or zero)",
      ).choices(["zero", "missing"]),
    )
    .option("--first-index <n>", "whether a libsvm file counts its columns from 0 or 1", parseNumberFlag)
    .option("--transpose", "the file's columns are the rows")
    .addOption(
      new Option("--vector-type <type>", "the numbers in a vector stored as bytes or base64").choices(
        Object.keys(VECTOR_TYPES),
      ),
    );
}

export function readOptionsFrom(flags: ReadingFlags): ReadOptions {
  const { columns, missing, delimiter, quotes, decimal, header, encoding, triplets, absent, firstIndex } =
    flags;
  const lists = Object.entries(ITEM_FLAGS).map(([option, flag]) => [option, flags[flag]]);
  const sparse = { triplets, absent, firstIndex };
  const options = {
    ...Object.fromEntries(lists),
    columns,
    missing,
    delimiter,
    quotes,
    decimal,
    header,
    encoding,
    ...sparse,
    categories: flags.allCategories ?? flags.category,
    transpose: flags.transpose,
    vectorType: flags.vectorType,
  };
  checkReadOptions(options);
  return options;
}
