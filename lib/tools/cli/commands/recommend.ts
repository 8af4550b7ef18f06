import type { Command } from "commander";
import type { AnyEstimator } from "../../../internal";
import { applyModel, type RowProcessor } from "../apply-model";
import { parseNumberFlag } from "../flags";

const EXAMPLES = `
Examples:
  pca-native recommend clicks.model clicks.csv --triplets user,item -n 10 -o top.csv`;

async function recommending(model: AnyEstimator, n: number, signal: AbortSignal): Promise<RowProcessor> {
  // So that a bad -n shows before anything is read or written.
  await model.recommend({ data: new Float64Array(), rows: 0, cols: model.nFeaturesIn }, { n }, { signal });
  const options = { n: Math.min(n, model.nFeaturesIn) };
  let [names, hasIds, rowsBefore] = [[] as readonly string[], false, 0];

  return {
    numbersPerRow: 2 * options.n,
    columnsFor({ named, columns, labelNames }) {
      names = named ? columns : (model.featureNames ?? columns);
      hasIds = labelNames.length > 0;
      const ids = hasIds ? labelNames : ["row"];
      return {
        columns: ["rank", "value"],
        labelNames: [...ids, "column"],
        places: [2, 2, ...ids.map(() => 0), 1],
      };
    },
    async apply(input) {
      const { indices, values } = await model.recommend(input, options, { signal });
      const places = [...indices.data.keys()].filter((at) => indices.data[at] >= 0);
      const data = places.flatMap((at) => [(at % options.n) + 1, values.data[at]]);
      const sources = places.map((at) => Math.floor(at / options.n));
      const numbers = hasIds ? [] : [sources.map((row) => String(rowsBefore + row + 1))];
      rowsBefore += input.rows;
      return {
        matrix: {
          data: values.data.BYTES_PER_ELEMENT === 4 ? Float32Array.from(data) : Float64Array.from(data),
          rows: places.length,
          cols: 2,
        },
        labels: [...numbers, places.map((at) => names[indices.data[at]])],
        sources,
      };
    },
  };
}

export function addRecommend(program: Command, signal: AbortSignal): void {
  const command = program
    .command("recommend")
    .description("write, for each row, the columns that it lacks with the highest predictions")
    .option("-n <count>", "how many for each row", parseNumberFlag, 10)
    .addHelpText("after", EXAMPLES);
  applyModel(command, signal, (model) => recommending(model, command.opts<{ n: number }>().n, signal));
}
