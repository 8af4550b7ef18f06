import { basename } from "node:path";
import type { Command } from "commander";
import { type AnyEstimator, type FitWarning, familyOf, quote, render, usageError } from "../../../internal";
import { CELL_RULES } from "../../io/table/cell-rule";
import { checkAbsent } from "../../io/table/checked";
import { allowingMissing, type OnMissing } from "../../io/table/gaps";
import { nameFinder } from "../../io/table/names";
import { renderReport } from "../../report";
import { factsOf } from "../../report/facts";
import { duration, plural } from "../../report/format";
import { RowSample } from "../../report/sample";
import { describeDrift, servingFacts } from "../../report/serving";
import { attributesJson, summary } from "../attributes";
import { addEstimatorFlags, type EstimatorFlags, estimatorOptions, kindsWhere } from "../estimator-flags";
import { fitLocally, isIterative } from "../fit-locally";
import { fitOnCluster } from "../fit-on-cluster";
import { addReadingFlags, type ReadingFlags, readOptionsFrom } from "../flags";
import { displayName, expectedBy, type TableRequest } from "../inputs";
import { checkLoadingsPath, LOADINGS_FLAG, openLoadings, TOP_FLAG } from "../loadings";
import { addOnMissingFlag, type OnMissingFlag, onMissingFor } from "../on-missing";
import { checkDistinct, Output } from "../output";
import { type AlignFlags, addAlignFlags, loadReference } from "../reference";
import { Terminal } from "../terminal";
import { TrainingFiles } from "../training-files";
import { version } from "../version";

interface FitFlags extends EstimatorFlags, AlignFlags, ReadingFlags, OnMissingFlag {
  output?: string;
  report?: string;
  loadings?: string;
  top?: number;
  color?: string;
  title?: string;
  json?: boolean;
  lowMemory?: boolean;
  redis?: string;
  resumable: boolean;
}

/** What the report takes from the rows. */
interface Drawn {
  sample: RowSample;
  missingCells: number;
}

interface FinishedFit {
  paths: readonly string[];
  flags: FitFlags;
  options: Record<string, unknown>;
  model: AnyEstimator;
  seconds: number;
  warning: string | undefined;
}

const EXAMPLES = `
Examples:
  pca-native fit wine.csv --scale
  pca-native fit votes.csv --model logistic -k 2 --label party -o votes.model --report votes.html
  pca-native fit wine.csv --scale -k 0.95 --json
  pca-native fit wine.csv --scale -k 5 --report wine.html --loadings loadings.csv
  pca-native fit survey.csv --model probabilistic --scale -o survey.model
  pca-native fit survey.csv --all-categories --scale -k 5 --rotation varimax --report survey.html
  pca-native fit ratings.csv --triplets user,item,rating --absent missing --model probabilistic -o ratings.model
  pca-native fit part-*.parquet --model incremental -k 64 -o embeddings.model
  pca-native fit fresh.parquet --align-to embeddings.model -o embeddings.model
  pca-native fit part-*.parquet -k 64 --redis redis://queue.example:6379 -o embeddings.model
  gunzip -c rows.csv.gz | pca-native fit - -k 10 -o rows.model`;

function checkRequest(
  paths: readonly string[],
  { output, report, loadings, json, redis, alignTo, top, color, title }: FitFlags,
): void {
  if ([output === "-", report === "-", loadings === "-", json].filter(Boolean).length > 1) {
    throw usageError("only one of -o -, --report -, --loadings - and --json can have standard output.");
  }
  if ([...paths, alignTo].filter((path) => path === "-").length > 1)
    throw usageError("standard input can be read only once.");
  if (redis !== undefined && paths.includes("-")) {
    throw usageError("with --redis the workers read the files, so standard input cannot be one.");
  }
  if (redis !== undefined && report) {
    throw usageError(
      "--report draws rows, and with --redis none reach this machine. Use -o, --loadings or --json.",
    );
  }
  if ((color ?? title) !== undefined && !report) throw usageError("--color and --title are for --report.");
  checkLoadingsPath(loadings, top);
  checkDistinct(paths, [output, report, loadings]);
  // The new model may replace its reference, which is read first.
  if (alignTo !== undefined) checkDistinct([alignTo], [report, loadings]);
}

function reportOn(
  { paths, flags, options, model, seconds, warning }: FinishedFit,
  { sample, missingCells }: Drawn,
  terminal: Terminal,
): Promise<string> {
  const names = paths.map((path) => basename(displayName(path)));
  const findLabel = nameFinder(sample.labelNames.map((name) => ({ name })));
  const categories = Object.keys(model.categories ?? {});
  return renderReport({
    title:
      flags.title ?? names[0] + (names.length > 1 ? ` and ${plural(names.length - 1, "more file")}` : ""),
    colourBy: flags.color === undefined ? undefined : findLabel(flags.color)?.name,
    missingCells,
    model,
    sample,
    warning,
    preferredLabels: (flags.label ?? []).flatMap((name) => findLabel(name)?.name ?? []),
    // Reports get shared, so they name no local folders.
    notices: [...terminal.notices.values()].map(({ text, file }) =>
      file ? `${basename(file)}: ${text}` : text,
    ),
    facts: [
      ["Input", names.join(", ")],
      ["Labels", sample.labelNames.filter((name) => !categories.includes(name)).join(", ") || "none"],
      ...(categories.length > 0 ? [["Categories", categories.join(", ")] as [string, string]] : []),
      ["Model", model.family.name],
      ...(factsOf(model).details ?? []),
      ...servingFacts(model),
      [
        "Options",
        Object.entries(options)
          .map(([name, value]) => `${name}: ${value}`)
          .join(", ") || "the defaults",
      ],
      ["Read and fitted in", duration(seconds)],
      ["Device", model.device],
      ["Made", `${new Date().toISOString().slice(0, 16).replace("T", " ")} UTC`],
      ["Software", `pca-native ${version}, Node ${process.versions.node}`],
    ],
  });
}

async function fitHere(
  model: AnyEstimator,
  paths: readonly string[],
  { report, color, lowMemory = false }: FitFlags,
  request: TableRequest,
  onMissing: OnMissing | undefined,
): Promise<Drawn | undefined> {
  const { terminal, signal } = request;
  const files = await TrainingFiles.open(
    paths,
    onMissing ? { ...request, cells: allowingMissing(request.cells) } : request,
  );
  const { columns, labelNames } = files.first;
  const sample = report ? new RowSample(columns.length, labelNames) : undefined;
  try {
    if (color !== undefined && !nameFinder(labelNames.map((name) => ({ name })))(color))
      throw usageError(`--color takes a label or a category, but there is none named ${quote(color)}.`);
    if (onMissing) await files.handleMissing(onMissing);
    await fitLocally(model, { files, sample, terminal, signal, lowMemory });
    return sample && { sample, missingCells: files.missingCells };
  } finally {
    terminal.clearProgress();
    await files.first.close();
  }
}

async function runFit(paths: string[], command: Command, signal: AbortSignal): Promise<void> {
  const flags = command.opts<FitFlags>();
  const readOptions = readOptionsFrom(flags);
  checkRequest(paths, flags);
  const colour = flags.color === undefined ? [] : [flags.color];
  // Under --all-categories, `labels` would keep the column from being a category.
  const optionalLabels = flags.allCategories ? colour : undefined;
  if (colour.length > 0 && !optionalLabels) readOptions.labels = [...(readOptions.labels ?? []), ...colour];
  const reference = await loadReference(flags, signal);
  const isKindChosen = command.getOptionValueSource("model") === "cli";
  const family = familyOf(reference && !isKindChosen ? reference.kind : flags.model);
  const options = estimatorOptions(command, family.kind);
  const warnings: FitWarning[] = [];
  // Bad options, a reference that does not suit them and unwritable outputs show now, not after a long read.
  const model = family.create(options).onWarning((warning) => warnings.push(warning));
  if (reference) await model.alignTo(reference, { mode: flags.alignMode, rebase: flags.rebase }, { signal });
  checkAbsent(readOptions, family);
  const onMissing = onMissingFor(family, flags);
  const modelFile = flags.output ? await Output.open(flags.output) : undefined;
  const reportFile = flags.report ? await Output.open(flags.report) : undefined;
  const writeLoadings = flags.loadings ? await openLoadings(flags.loadings, flags.top) : undefined;

  const start = performance.now();
  const terminal = new Terminal(flags.quiet, command);
  // Files are read as `transform` would read them for the reference.
  const expected = reference && expectedBy(reference, "the reference");
  const request = {
    expected,
    usualAbsent: model.absent,
    options: readOptions,
    optionalLabels,
    terminal,
    signal,
    cells: CELL_RULES[family.kind],
  };
  const { redis } = flags;
  let drawn: Drawn | undefined;
  if (redis === undefined) drawn = await fitHere(model, paths, flags, request, onMissing);
  else await fitOnCluster(model, { paths, redis, readOptions, onMissing, terminal, signal });
  const seconds = (performance.now() - start) / 1000;
  const warning = warnings.map(({ message }) => render(message, terminal.spell)).at(0);
  if (warning) terminal.log(warning);
  // The library does not warn when the user sets --max-iter, because a program can read `converged`.
  const { convergence } = factsOf(model);
  if (
    convergence &&
    !convergence.converged &&
    options.tol !== 0 &&
    warnings[0]?.code !== "PCA_NOT_CONVERGED"
  ) {
    terminal.notify(
      `the fit had not converged after ${plural(convergence.nIter, "iteration")}. Raise --max-iter for more.`,
    );
  }

  await modelFile?.write(await model.toBuffer({ resumable: flags.resumable }));
  if (drawn)
    await reportFile?.write(
      await reportOn({ paths, flags, options, model, seconds, warning }, drawn, terminal),
    );
  const tables = (await writeLoadings?.(model)) ?? [];
  signal.throwIfAborted();
  const hasOutput = flags.output || flags.report || flags.loadings || flags.json;
  if (hasOutput) terminal.say(`${summary(model)}, in ${duration(seconds)}`);
  else {
    console.log(summary(model));
    terminal.say("To keep the result, add -o MODEL, --report HTML, --loadings CSV or --json.");
  }
  if (model.drift) terminal.say(`Drift: ${describeDrift(model.drift)}`);
  const outputs = [modelFile, reportFile, ...tables].filter((file) => file !== undefined);
  await Output.commit(outputs);
  for (const { path } of outputs) if (path !== "-") terminal.say(`Wrote ${path}`);
  if (flags.json) console.log(attributesJson(model));
}

export function addFit(program: Command, signal: AbortSignal): void {
  const command = program
    .command("fit")
    .description("fit a model to the rows of one or more files")
    .argument("<file...>", "CSV, TSV, JSON Lines, .npy, Arrow or Parquet; - for standard input")
    .option("-o, --output <model>", "write the model file")
    .option("--no-resumable", "leave out of it what only partialFit and merge need")
    .option("--report <html>", "write a report with charts")
    .option(
      "--color <column>",
      "colour the report's rows by this column, which is then a label or a category",
    )
    .option("--title <text>", "the report's title (default: the file's name)")
    .option(...LOADINGS_FLAG)
    .option(...TOP_FLAG)
    .option("--json", "print the fitted attributes as JSON")
    .option("--redis <url>", "fit on the workers of this Redis server, which find the files under their root")
    .addHelpText("after", EXAMPLES);
  addEstimatorFlags(command).option(
    "--low-memory",
    `[${kindsWhere(isIterative).join(", ")}] read the files in each iteration, and hold no rows`,
  );
  addReadingFlags(addOnMissingFlag(addAlignFlags(command))).action((paths: string[]) =>
    runFit(paths, command, signal),
  );
}
