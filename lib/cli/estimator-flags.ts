import { type Command, Option } from "commander";
import { IncrementalPCA, LogisticPCA, PCA } from "../index";
import type { Model } from "../report";
import { usageError } from "./failures";
import { addDeviceFlags, type DeviceFlags, parseNumberFlag } from "./flags";

type Kind = Model["kind"];

const ALL: Kind[] = ["pca", "incremental", "logistic"];
const numeric = (flags: string, description: string): Option =>
  new Option(flags, description).argParser(parseNumberFlag);

/** Each flag is named after the estimator's option, and lists the models that have it. */
const FLAGS: [Option, Kind[]][] = [
  [
    numeric(
      "-k, --n-components <n>",
      "how many components; for pca, also a share of the variance such as 0.95 (default: all; logistic: 2)",
    ),
    ALL,
  ],
  [new Option("--scale", "divide each column by its standard deviation"), ["pca"]],
  [new Option("--no-center", "do not subtract the column means"), ["pca"]],
  [new Option("--whiten", "give the scores unit variance"), ["pca", "incremental"]],
  [
    new Option("--solver <name>", "auto or svd; for pca, also covariance, gram or randomized"),
    ["pca", "incremental"],
  ],
  [numeric("--batch-size <rows>", "rows in each update, by default 5 for each column"), ["incremental"]],
  [numeric("--max-iter <n>", "the most iterations, by default 200"), ["logistic"]],
  [numeric("--tol <gain>", "stop below this relative gain, by default 1e-6"), ["logistic"]],
  [numeric("--ridge <precision>", "the prior on weights and bias, by default 0.01"), ["logistic"]],
  [new Option("--init <start>", "svd or random"), ["logistic"]],
  [numeric("--seed <n>", "for the randomized solver and the random start"), ["pca", "logistic"]],
  [new Option("--precision <type>", "float64 or float32, for the large products"), ALL],
];

for (const [option, kinds] of FLAGS) {
  if (kinds !== ALL) option.description = `[${kinds.join(", ")}] ${option.description}`;
}

export interface EstimatorFlags extends DeviceFlags {
  model: Kind;
  solver?: string;
}

export function addEstimatorFlags(command: Command): Command {
  command.addOption(new Option("-m, --model <kind>", "the estimator").choices(ALL).default("pca"));
  for (const [option] of FLAGS) command.addOption(option);
  return addDeviceFlags(command);
}

/** The options that the user set. */
export function estimatorOptions(command: Command): Record<string, unknown> {
  const { model, device, threads } = command.opts<EstimatorFlags>();
  const options: Record<string, unknown> = {};
  for (const [option, kinds] of FLAGS) {
    const name = option.attributeName();
    if (command.getOptionValueSource(name) !== "cli") continue;
    if (!kinds.includes(model))
      throw usageError(`${option.long} is for --model ${kinds.join(" or ")}, not ${model}.`);
    options[name] = command.getOptionValue(name);
  }
  return { ...options, ...(device !== undefined && { device }), ...(threads !== undefined && { threads }) };
}

export function createEstimator(kind: Kind, options: object): Model {
  return new { pca: PCA, incremental: IncrementalPCA, logistic: LogisticPCA }[kind](options);
}
