import { type Command, Option } from "commander";
import { FAMILIES, type LoadOptions, usageError } from "../../internal";
import { addDeviceFlags, parseNumberFlag } from "./flags";
import { COMMON_FLAGS, type Flag, MODEL_FLAGS } from "./model-flags";

type Family = (typeof FAMILIES)[number];

export const kindsWhere = (test: (family: Family) => boolean): string[] =>
  FAMILIES.filter(test).map(({ kind }) => kind);

/** The kinds whose estimators have this method. */
export const kindsWith = (method: string): string[] => kindsWhere((family) => method in family.create({}));

const flagsOf = ({ kind }: Family): Flag[] => [...MODEL_FLAGS[kind], ...COMMON_FLAGS];
const ALL_FLAGS = [...Object.values(MODEL_FLAGS).flat(), ...COMMON_FLAGS];

/** One option for all the families that have this flag. Its help lists them, with the flag's meaning for each. */
function optionFor(usage: string): { option: Option; kinds: string[] } {
  const kindsHaving = (test: (flag: Flag) => boolean): string[] =>
    kindsWhere((family) => flagsOf(family).some((flag) => flag.usage === usage && test(flag)));
  const flags = ALL_FLAGS.filter((flag) => flag.usage === usage);
  const meanings = [...new Set(flags.map((flag) => flag.description))].map((text) => {
    const kinds = kindsHaving((flag) => flag.description === text);
    return kinds.length === FAMILIES.length ? text : `[${kinds.join(", ")}] ${text}`;
  });
  const option = new Option(usage, meanings.join("; "));
  const words = flags.flatMap((flag) => flag.words ?? []);
  const parse = (text: string): string | number => (words.includes(text) ? text : parseNumberFlag(text));
  return {
    option: flags[0].isNumeric ? option.argParser(parse) : option,
    kinds: kindsHaving(() => true),
  };
}

const OPTIONS = [...new Set(ALL_FLAGS.map(({ usage }) => usage))].map(optionFor);

export interface EstimatorFlags extends LoadOptions {
  model: string;
}

export function addEstimatorFlags(command: Command): Command {
  const kinds = FAMILIES.map(({ kind }) => kind);
  command.addOption(new Option("-m, --model <kind>", "the estimator").choices(kinds).default(kinds[0]));
  for (const { option } of OPTIONS) command.addOption(option);
  return addDeviceFlags(command);
}

/** The options that the user set for this kind of model. */
export function estimatorOptions(command: Command, model: string): Record<string, unknown> {
  const { device, threads } = command.opts<EstimatorFlags>();
  const options: Record<string, unknown> = {};
  for (const { option, kinds } of OPTIONS) {
    const name = option.attributeName();
    if (command.getOptionValueSource(name) !== "cli") continue;
    if (!kinds.includes(model))
      throw usageError(`${option.long} is for --model ${kinds.join(" or ")}, not ${model}.`);
    options[name] = command.getOptionValue(name);
  }
  return { ...options, ...(device !== undefined && { device }), ...(threads !== undefined && { threads }) };
}
