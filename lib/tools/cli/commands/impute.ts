import type { Command } from "commander";
import { usageError } from "../../../internal";
import { applyModel } from "../apply-model";
import { kindsWith } from "../estimator-flags";

export function addImpute(program: Command, signal: AbortSignal): void {
  const command = program
    .command("impute")
    .description("replace each missing cell by its expected value")
    .addHelpText("after", "\nExample:\n  pca-native impute survey.model survey.csv -o filled.csv");
  applyModel(command, signal, (model) => {
    if (!("impute" in model)) {
      const kinds = kindsWith("impute").join(" or ");
      throw usageError(
        `impute needs a model fitted with --model ${kinds}, but this one is ${model.family.name}.`,
      );
    }
    return {
      columnsFor: (table) => table,
      apply: async (rows) => ({ matrix: await model.impute(rows, { signal }) }),
    };
  });
}
