import type { Command } from "commander";
import { MODEL_NAMES } from "../../report";
import { applyModel } from "../apply";
import { usageError } from "../failures";

const EXAMPLES = `
Example:
  pca-native impute votes.model votes.csv -o filled.csv`;

export function addImpute(program: Command, signal: AbortSignal): void {
  const command = program
    .command("impute")
    .description("replace each missing cell by its probability")
    .addHelpText("after", EXAMPLES);
  applyModel(command, signal, (model) => {
    if (model.kind !== "logistic") {
      throw usageError(
        `impute needs a model fitted with --model logistic, but this one is ${MODEL_NAMES[model.kind]}.`,
      );
    }
    return { columnsFor: (table) => table, apply: (rows) => model.impute(rows, { signal }) };
  });
}
