import type { Command } from "commander";
import { usageError } from "../../../internal";
import { applyModel } from "../apply-model";
import { kindsWith } from "../estimator-flags";
import { readOptionsFrom } from "../flags";
import { LevelDecoder } from "../level-decoder";

export function addImpute(program: Command, signal: AbortSignal): void {
  const command = program
    .command("impute")
    .description("replace each missing cell by its expected value, or its likeliest level")
    .addHelpText("after", "\nExample:\n  pca-native impute survey.model survey.csv -o filled.csv");
  applyModel(command, signal, (model) => {
    if (!("impute" in model)) {
      const kinds = kindsWith("impute").join(" or ");
      throw usageError(
        `impute needs a model fitted with --model ${kinds}, but this one is ${model.family.name}.`,
      );
    }
    let decoder: LevelDecoder;
    return {
      columnsFor(table) {
        decoder = new LevelDecoder(table, readOptionsFrom(command.opts()));
        return decoder.columns;
      },
      apply: async (rows, labels) => decoder.decode(await model.impute(rows, { signal }), labels),
    };
  });
}
