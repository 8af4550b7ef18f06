import type { Command } from "commander";
import { applyModel } from "../apply";

const EXAMPLES = `
Examples:
  pca-native transform votes.model votes.csv -o scores.csv
  pca-native transform embeddings.model new.parquet -o scores.npy
  gunzip -c rows.csv.gz | pca-native transform rows.model - | head`;

export function addTransform(program: Command, signal: AbortSignal): void {
  const command = program
    .command("transform")
    .description("write each row's labels and scores")
    .addHelpText("after", EXAMPLES);
  applyModel(command, signal, (model) => ({
    columnsFor({ labelNames }) {
      const columns = Array.from({ length: model.nComponents }, (_, index) => `PC${index + 1}`);
      return { columns, labelNames, places: [...columns.map(() => 1), ...labelNames.map(() => 0)] };
    },
    apply: (rows) => model.transform(rows, { signal }),
  }));
}
