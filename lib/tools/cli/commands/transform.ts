import { type Command, Option } from "commander";
import {
  type AnyEstimator,
  type Codes,
  isCount,
  type Matrix,
  type NumericArray,
  usageError,
} from "../../../internal";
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

/** The model whose first k scores are written. */
function truncated(model: AnyEstimator, k: number, codes: Codes | undefined): AnyEstimator {
  if (!("truncate" in model)) {
    throw usageError(
      `-k needs a model fitted with --model ${kindsWith("truncate").join(" or ")}, but this one is ${model.family.name}, ` +
        `whose components work only together. Fit it again with -k ${k}.`,
    );
  }
  if (!isCount(k) || k > model.nComponents)
    throw usageError(`-k must be an integer from 1 to the model's ${model.nComponents}, but got ${k}.`);
  if (k === model.nComponents) return model;
  // Truncating would rotate again, and give other axes under the same names.
  if (!model.options.rotation) return model.truncate(k);
  if (codes || model.options.normalize)
    throw usageError(
      `-k keeps a rotated model's first axes, but ${codes ? "--codes mixes" : "its unit length takes"} all ${model.nComponents}. Fit it again with -k ${k}.`,
    );
  return model;
}

function firstColumns(matrix: Matrix<NumericArray>, cols: number): Matrix<NumericArray> {
  if (cols === matrix.cols) return matrix;
  return { data: matrix.data.filter((_, at) => at % matrix.cols < cols), rows: matrix.rows, cols };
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
    const model = nComponents === undefined ? whole : truncated(whole, nComponents, codes);
    const k = nComponents ?? model.nComponents;
    const length = codes === "bits" ? Math.ceil(k / 8) : k;
    const columns = Array.from({ length }, (_, index) => `${codes ? "byte" : "PC"}${index + 1}`);
    return {
      columnsFor: (table) => afterLabels(table, columns),
      apply: async (rows) => ({
        matrix: firstColumns(await model.transform(rows, { signal, codes }), length),
      }),
    };
  });
}
