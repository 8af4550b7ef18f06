import { Command } from "commander";
import { addCalibrate } from "./commands/calibrate";
import { addDiagnose } from "./commands/diagnose";
import { addDoctor } from "./commands/doctor";
import { addExport } from "./commands/export";
import { addFit } from "./commands/fit";
import { addImpute } from "./commands/impute";
import { addInfo } from "./commands/info";
import { addRecommend } from "./commands/recommend";
import { addTransform } from "./commands/transform";
import { addTune } from "./commands/tune";
import { addWorker } from "./commands/worker";
import { version } from "./version";

const EXAMPLES = `
Examples:
  pca-native fit votes.csv --model logistic -k 2 --label party -o votes.model --report votes.html
  pca-native transform votes.model votes.csv -o scores.csv
  pca-native help fit

Exit codes: 0 done, 1 bad data or a failure, 2 bad usage, 130 interrupted.`;

/** The command line. Its commands stop when `signal` aborts. */
export function createProgram(signal: AbortSignal): Command {
  const program = new Command("pca-native")
    .description("Principal components of the tables in your files.")
    .version(version)
    .addHelpText("after", EXAMPLES)
    .exitOverride();
  for (const addCommand of [
    addFit,
    addTransform,
    addImpute,
    addRecommend,
    addDiagnose,
    addCalibrate,
    addTune,
    addExport,
    addInfo,
    addWorker,
    addDoctor,
  ])
    addCommand(program, signal);
  return program;
}
