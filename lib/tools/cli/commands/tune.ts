import { type Command, Option } from "commander";
import { PCA, type SearchSelectionOptions, type SearchTrial } from "../../../internal";
import { CELL_RULES } from "../../io/table/cell-rule";
import { collect } from "../../io/table/collect";
import { count } from "../../report/format";
import { addReadingFlags, parseNumberFlag, type ReadingFlags, readOptionsFrom } from "../flags";
import { openChecked } from "../inputs";
import { Terminal } from "../terminal";

interface TuneFlags extends ReadingFlags, SearchSelectionOptions {
  json?: boolean;
}

function lineFor({ recall, bytes, codes, options }: SearchTrial): string {
  const fit = `-k ${options.nComponents}${options.center ? "" : " --no-center"}${options.normalize ? " --normalize" : ""}`;
  return `${recall.toFixed(3).padEnd(8)}${String(bytes).padEnd(7)}${fit.padEnd(34)}${codes ? `--codes ${codes}` : ""}`.trimEnd();
}

async function runTune(path: string, flags: TuneFlags, signal: AbortSignal): Promise<void> {
  const { metric, bytes, neighbours, threads } = flags;
  const [options, terminal] = [readOptionsFrom(flags), new Terminal(flags.quiet)];
  const table = await openChecked(path, { options, terminal, signal, cells: CELL_RULES.pca });
  const reading = { name: path, options, notify: terminal.notify.bind(terminal), signal };
  const { matrix } = await collect(table, reading, "Tune on a part of the file.");
  const selection = await PCA.selectForSearch(
    matrix,
    { metric, bytes, neighbours, threads },
    { signal, onProgress: ({ done, total = 1 }) => terminal.progress(done / total, "trials") },
  ).finally(() => terminal.clearProgress());
  terminal.notify(`recall is among these ${count(matrix.rows)} rows, and will be lower in a larger index.`);
  const heading = `${"Recall  Bytes  fit".padEnd(49)}transform`;
  console.log(
    flags.json ? JSON.stringify(selection) : [heading, ...selection.trials.map(lineFor)].join("\n"),
  );
}

export function addTune(program: Command, signal: AbortSignal): void {
  const command = program
    .command("tune")
    .description("find the flags that keep the most neighbours within a size")
    .argument("<file>", "vectors, as many as fit in memory, or - for standard input")
    .addOption(
      new Option("--metric <metric>", "how the index measures nearness")
        .choices(["cosine", "dot", "l2"])
        .makeOptionMandatory(),
    )
    .requiredOption("--bytes <n>", "the most for each vector", parseNumberFlag)
    .option("--neighbours <n>", "how many are looked for (default: 10)", parseNumberFlag)
    .option("--threads <n>", "the most CPU threads to use (default: all)", parseNumberFlag)
    .option("--json", "print the trials as JSON")
    .addHelpText("after", "\nExamples:\n  pca-native tune embeddings.parquet --metric cosine --bytes 128");
  addReadingFlags(command).action((path: string, flags: TuneFlags) => runTune(path, flags, signal));
}
