// A row's posterior under "bayes", against a plain optimiser, where undamped steps would diverge.
import { toRows } from "../../lib";
import { takeApart } from "../model-files/support";
import { expectClose, sum } from "../support/assertions";
import { matrixOf, noise, uniforms } from "../support/data";
import { newLogistic } from "../support/estimators";
import { siteOf } from "../support/variational-loops";

/** One factor, whose weights are mostly of one sign. */
function table(rows, cols, strength, bias) {
  const [draw, factors, weights] = [uniforms(1), noise(rows, 1, 2).data, noise(cols, 1, 3).data];
  return matrixOf(rows, cols, (i, j) =>
    Number(draw() * (1 + Math.exp(-bias - strength * factors[i] * (1 + weights[j] / 2))) < 1),
  );
}

/** The maximum of a function with one, by golden sections. */
function argmax(f, low, high) {
  const ratio = (Math.sqrt(5) - 1) / 2;
  let [a, b] = [low, high];
  while (b - a > 1e-4) {
    const [left, right] = [b - ratio * (b - a), a + ratio * (b - a)];
    [a, b] = f(left) > f(right) ? [a, right] : [left, b];
  }
  return (a + b) / 2;
}

function plainMean(cells, columns) {
  const bound = (mean, variance) => {
    const row = {
      mean: [mean, 1],
      second: [
        [mean * mean + variance, mean],
        [mean, 1],
      ],
    };
    const likelihood = sum(columns.map((column, j) => siteOf(cells[j], row, column).logLikelihood));
    return likelihood - (mean * mean + variance - 1 - Math.log(variance)) / 2;
  };
  let [mean, variance] = [0, 0.01];
  for (let round = 0; round < 5; round++) {
    mean = argmax((trial) => bound(trial, variance), -8, 8);
    variance = Math.exp(argmax((log) => bound(mean, Math.exp(log)), -9, 0));
  }
  return mean;
}

describe.each([
  ["strong factors", table(600, 60, 3, 0)],
  ["rare ones", table(2000, 150, 1.5, -6)],
  ["rows with hundreds of ones", table(400, 600, 1.5, -4)],
])("with %s", (_, X) => {
  test.each(["auto", "float32"])(
    "in precision %s, the fullest and emptiest rows get the best mean",
    async (precision) => {
      const model = await newLogistic({ nComponents: 1, init: "random", precision }).fit(X);
      const spreads = takeApart(await model.toBuffer()).tensors.weightCovariances.values;
      const [weights, biases] = [model.components.data, model.bias];
      const columns = Array.from(weights, (w, j) => {
        const [b, spread] = [biases[j], (at) => spreads[at * X.cols + j]];
        const cross = w * b + spread(1);
        return {
          mean: [w, b],
          second: [
            [w * w + spread(0), cross],
            [cross, b * b + spread(2)],
          ],
        };
      });
      const byOnes = toRows(X).sort((a, b) => sum(a) - sum(b));
      const rows = [byOnes[0], byOnes[X.rows >> 1], byOnes.at(-10), byOnes.at(-1)];
      expectClose(
        await model.transform(rows),
        rows.map((cells) => plainMean(cells, columns)),
        0.02,
      );
    },
  );
});
