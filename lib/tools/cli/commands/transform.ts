import { type Command, Option } from "commander";
import { type AnyEstimator, type Codes, isCount, usageError } from "../../../internal";
import { afterLabels, applyModel } from "../apply-model";
import { kindsWith } from "../estimator-flags";
import { parseNumberFlag } from "../flags";
import { addOnMissingFlag } from "../on-missing";

const EXAMPLES = `
Examples:
  pca-native transform votes.model votes.csv -o scores.csv
  pca-native transform embeddings.model new.parquet -k 32 -o scores.npy
  pca-native transform embeddings.model new.parquet --codes int8 -o codes.npy
  gunzip -c rows.csv.gz | pca-native transform rows.model - | head`;

function truncated(model: AnyEstimator, k: number): AnyEstimator {
  if (!("truncate" in model)) {
    throw usageError(
      `-k needs a model fitted with --model ${kindsWith("truncate").join(" or ")}, but this one is ${model.family.name}, ` +
        `whose components work only together. Fit it again with -k ${k}.`,
    );
  }
  if (!isCount(k) || k > model.nComponents)
    throw usageError(`-k must be an integer from 1 to the model's ${model.nComponents}, but got ${k}.`);
  return k === model.nComponents ? model : model.truncate(k);
}

export function addTransform(program: Command, signal: AbortSignal): void {
  const command = program
    .command("transform")
    .description("write each row's labels and scores")
    .option("-k, --n-components <n>", "use only the first components (default: all)", parseNumberFlag)
    .addOption(
      new Option("--codes <kind>", "write compact vectors for a search index").choices(["int8", "bits"]),
    )
    .addHelpText("after", EXAMPLES);
  applyModel(addOnMissingFlag(command), signal, (whole) => {
    const { nComponents, codes } = command.opts<{ nComponents?: number; codes?: Codes }>();
    const model = nComponents === undefined ? whole : truncated(whole, nComponents);
    const length = codes === "bits" ? Math.ceil(model.nComponents / 8) : model.nComponents;
    const columns = Array.from({ length }, (_, index) => `${codes ? "byte" : "PC"}${index + 1}`);
    return {
      columnsFor: (table) => afterLabels(table, columns),
      apply: async (rows) => ({ matrix: await model.transform(rows, { signal, codes }) }),
    };
  });
}
