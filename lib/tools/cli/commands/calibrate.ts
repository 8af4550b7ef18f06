import type { Command } from "commander";
import { type LoadOptions, usageError } from "../../../internal";
import { CELL_RULES } from "../../io/table/cell-rule";
import { checkAbsent } from "../../io/table/checked";
import { allowingMissing } from "../../io/table/gaps";
import type { Rows } from "../../io/table/rows";
import type { OpenTable } from "../../io/table/table";
import { addDeviceFlags, addReadingFlags, type ReadingFlags, readOptionsFrom } from "../flags";
import { expectedBy, loadModel, openChecked } from "../inputs";
import { checkDistinct, Output } from "../output";
import { Terminal } from "../terminal";
import { requireDiagnose } from "./diagnose";

interface CalibrateFlags extends ReadingFlags, LoadOptions {
  output: string;
}

async function* matricesOf({ chunks }: OpenTable): AsyncGenerator<Rows> {
  for await (const { matrix } of chunks) yield matrix;
}

async function runCalibrate(
  modelPath: string,
  path: string,
  flags: CalibrateFlags,
  signal: AbortSignal,
): Promise<void> {
  const [options, terminal] = [readOptionsFrom(flags), new Terminal(flags.quiet)];
  if (modelPath === "-" && path === "-") throw usageError("standard input can be read only once.");
  // The new model may replace the old, which is read first.
  checkDistinct([path], [flags.output]);
  const loaded = await loadModel(modelPath, { device: flags.device, threads: flags.threads }, signal);
  const model = requireDiagnose(loaded, "calibrate");
  checkAbsent(options, model.family);
  const output = await Output.open(flags.output);
  const expected = expectedBy(model, "the model");
  const cells = allowingMissing(CELL_RULES[model.kind]);
  const table = await openChecked(path, {
    options,
    terminal,
    signal,
    cells,
    expected,
    usualAbsent: model.absent,
  });
  try {
    await model.calibrate(matricesOf(table), { signal });
  } finally {
    await table.close();
  }
  await output.write(await model.toBuffer());
  signal.throwIfAborted();
  await Output.commit([output]);
  if (flags.output !== "-") terminal.say(`Wrote ${flags.output}`);
}

export function addCalibrate(program: Command, signal: AbortSignal): void {
  const command = program
    .command("calibrate")
    .description("take the limits of diagnose from clean rows that the fit did not see")
    .argument("<model>", "a model file, or - for standard input")
    .argument("<file>", "a table with the model's features, or - for standard input")
    .requiredOption("-o, --output <model>", "write the model file, which may replace the first")
    .addHelpText("after", "\nExamples:\n  pca-native calibrate sensors.model last-week.csv -o sensors.model");
  addReadingFlags(addDeviceFlags(command)).action((modelPath: string, path: string, flags: CalibrateFlags) =>
    runCalibrate(modelPath, path, flags, signal),
  );
}
