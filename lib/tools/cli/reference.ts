// The model that fit --align-to names.
import { type Command, Option } from "commander";
import { type AnyEstimator, usageError } from "../../internal";
import { loadModel } from "./inputs";

export interface AlignFlags {
  alignTo?: string;
  alignMode?: "rotate" | "match";
  rebase?: boolean;
}

export function addAlignFlags(command: Command): Command {
  const modes = "rotate (the default) turns the axes onto that model's; match only reorders and flips them";
  return command
    .option("--align-to <model>", "give scores in this model's coordinates, and default to its options")
    .addOption(new Option("--align-mode <mode>", modes).choices(["rotate", "match"]))
    .option("--rebase", "measure drift from that model, even if it is aligned to an earlier one");
}

export async function loadReference(
  { alignTo, alignMode, rebase }: AlignFlags,
  signal: AbortSignal,
): Promise<AnyEstimator | undefined> {
  if (alignTo !== undefined) return loadModel(alignTo, { device: "cpu" }, signal);
  if (alignMode !== undefined) throw usageError("--align-mode needs --align-to MODEL.");
  if (rebase) throw usageError("--rebase needs --align-to MODEL.");
}
