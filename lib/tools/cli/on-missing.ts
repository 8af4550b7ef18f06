import { type Command, Option } from "commander";
import { type AnyEstimator, type ModelFamily, usageError } from "../../internal";
import type { MissingStrategy, OnMissing } from "../io/table/gaps";
import { kindsWhere } from "./estimator-flags";

export interface OnMissingFlag {
  onMissing?: "error" | OnMissing;
}

const KINDS = kindsWhere(({ allowsMissing }) => !allowsMissing);

export function addOnMissingFlag(command: Command): Command {
  const help = `[${KINDS.join(", ")}] at a missing cell, stop (the default), drop its row, or fill in the column's mean`;
  return command.addOption(new Option("--on-missing <action>", help).choices(["error", "drop", "mean"]));
}

/** Undefined if missing cells are passed to the model, which accepts or refuses them. */
export function onMissingFor(
  { kind, name, allowsMissing }: Pick<ModelFamily<unknown>, "kind" | "name" | "allowsMissing">,
  { onMissing }: OnMissingFlag,
): OnMissing | undefined {
  if (onMissing !== undefined && allowsMissing) {
    throw usageError(
      `--on-missing is for --model ${KINDS.join(" or ")}, not ${kind}: ${name} takes missing cells as they are.`,
    );
  }
  return onMissing === "error" ? undefined : onMissing;
}

/** New rows are filled with the means of the fit, so that a row's scores do not depend on the rest of its file. */
export function strategyForNewRows(model: AnyEstimator, flags: OnMissingFlag): MissingStrategy | undefined {
  const onMissing = onMissingFor(model.family, flags);
  if (onMissing !== "mean") return onMissing && { action: "drop" };
  const { options } = model.configuration;
  const isCentred = !("center" in options) || options.center;
  if (isCentred && "mean" in model) return { action: "fill", means: [...model.mean] };
  throw usageError(
    "--on-missing mean needs the model's column means, but it was fitted with --no-center. Use --on-missing drop.",
  );
}
