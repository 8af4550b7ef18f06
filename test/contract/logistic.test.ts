import { LogisticPCA, logisticPca, logisticPcaSync, toRows } from "../../lib";
import { expectClose, expectError, expectRelative, expectShape } from "../support/assertions";
import { binaryData, factorData, mapCells, noise, transpose, withMissing } from "../support/data";
import { device } from "../support/device";
import { newLogistic, stateOf } from "../support/estimators";

const complete = binaryData(80, 9, 1);
const X = withMissing(complete, 0.1, 2);

describe("LogisticPCA", () => {
  const fitState = async (options, data = X) => stateOf(await newLogistic(options).fit(data));

  test("has the documented defaults", async () => {
    const defaults = { nComponents: 2, maxIter: 200, tol: 1e-6, method: "bayes", init: "svd", seed: 0 };
    expect(await fitState({})).toEqual(await fitState(defaults));
    expect(await fitState({ method: "tipping" })).toEqual(await fitState({ ridge: 0.01 }));
    expect((await newLogistic({ tol: 0 }).fit(X)).nIter).toBe(200);
  });

  test("fits three rows with a null", async () => {
    const rows = [
      [1, 0, null],
      [0, 1, 1],
      [1, 1, 0],
    ];
    const withNaN = rows.map((row) => row.map((cell) => cell ?? Number.NaN));
    expect(await fitState({}, rows)).toEqual(await fitState({}, withNaN));
    expect(await fitState({}, rows)).not.toEqual(
      await fitState(
        {},
        rows.map((row) => row.map(Number)),
      ),
    );
  });

  test("with tol 0 runs maxIter iterations, and keeps a bound for each", async () => {
    const model = await newLogistic({ maxIter: 7, tol: 0 }).fit(X);
    expect([model.nIter, model.lowerBounds.length, model.converged]).toEqual([7, 7, false]);
  });

  test("stops once the bound's relative gain falls below tol", async () => {
    const [loose, tight] = await Promise.all(
      [1e-3, 1e-7].map((tol) => newLogistic({ tol, maxIter: 2000 }).fit(X)),
    );
    const [previous, last] = loose.lowerBounds.slice(-2);
    expect([loose.converged, tight.converged, loose.lowerBounds.length]).toEqual([true, true, loose.nIter]);
    expect((last - previous) / -previous).toBeLessThan(1e-3);
    expect(loose.nIter).toBeLessThan(tight.nIter);
  });

  test("takes its random start from the seed", async () => {
    const from = (seed) => fitState({ init: "random", seed, maxIter: 3 });
    expect(await from(1)).toEqual(await from(1));
    expect(await from(1)).not.toEqual(await from(2));
  });

  test("starts from { W, b }", async () => {
    const fitted = await newLogistic({ method: "tipping" }).fit(X);
    const init = { W: transpose(fitted.components), b: fitted.bias };
    const [resumed, cold] = await Promise.all(
      [init, "random"].map((start) => newLogistic({ init: start, method: "tipping", maxIter: 3 }).fit(X)),
    );
    expectRelative([resumed.lowerBounds.at(-1)], [fitted.lowerBounds.at(-1)], 1e-3);
    expect(resumed.lowerBounds[0]).toBeGreaterThan(cold.lowerBounds[0]);
  });

  test("can be aborted between iterations", async () => {
    const model = newLogistic({ maxIter: 1e6, tol: 0 });
    const controller = new AbortController();
    const onProgress = ({ done, unit }) => unit === "iterations" && done > 0 && controller.abort("enough");
    await expect(model.fit(X, { signal: controller.signal, onProgress })).rejects.toBe("enough");
    expect(model.isFitted).toBe(false);
  });

  test.each(["posterior", "predictProba", "impute", "scoreSamples"])(
    "%s needs a fit, and its columns",
    async (method) => {
      const model = newLogistic({ maxIter: 2 });
      await expectError(() => model[method](X), "ERR_NOT_FITTED");
      await model.fit(X);
      await expectError(() => model[method]([[0, 1]]), "ERR_INVALID_INPUT", { mentions: [2, 9] });
    },
  );

  test("impute fills nulls, and leaves its input alone", async () => {
    const model = await newLogistic({ maxIter: 5 }).fit(X);
    const input = { ...X, data: X.data.slice() };
    const nulls = toRows(X).map((row) => row.map((cell) => (Number.isNaN(cell) ? null : cell)));
    expectClose(await model.impute(nulls), await model.impute(input), 0);
    expect(input).toEqual(X);
  });
});

describe("LogisticPCA.selectComponents", () => {
  test("finds that one factor is too few for two", async () => {
    const twoFactors = mapCells(factorData(150, 20, 3, 2, 0.5), (value, _, column) =>
      Number(value > (column % 5) - 2),
    );
    const { best, scores } = await LogisticPCA.selectComponents(twoFactors, { candidates: [1, 2] });
    expect([best, scores.map(({ nComponents }) => nComponents)]).toEqual([2, [1, 2]]);
    expect(scores[1].logLoss).toBeLessThan(scores[0].logLoss);
    for (const { logLoss, standardError } of scores) {
      expect(standardError).toBeGreaterThan(0);
      expect(standardError).toBeLessThan(logLoss / 4);
    }
  });

  test("scores hidden cells, so that on coin tosses nothing beats a coin", async () => {
    const tosses = mapCells(noise(150, 12, 4), (value) => Number(value > 0));
    const { scores } = await LogisticPCA.selectComponents(tosses, { candidates: [4] });
    expect(scores[0].logLoss).toBeGreaterThan(Math.LN2 - 0.01);
  });

  test("hides cells by the seed, and leaves its input alone", async () => {
    const input = { ...X, data: X.data.slice() };
    const select = (seed) => LogisticPCA.selectComponents(input, { candidates: [1], seed });
    const first = await select(1);
    expect(first.scores[0].logLoss).toBeGreaterThan(0);
    expect(await select(1)).toEqual(first);
    expect(await select(2)).not.toEqual(first);
    expect(input).toEqual(X);
  });

  test.each([[undefined], [[]], [[0]], [[1, 2.5]]])("refuses the candidates %j", async (candidates) => {
    await expectError(() => LogisticPCA.selectComponents(X, { candidates }), "ERR_INVALID_OPTION", {
      mentions: ["candidates"],
    });
  });
});

describe("logisticPca", () => {
  test("defaults to min(n, d) components and 32 iterations", async () => {
    const { W, mu, b } = await logisticPca(complete, { seed: 1, device });
    expectShape(W, 9, 9);
    expectShape(mu, 9, 80);
    expect(b).toHaveLength(9);
    expectClose(logisticPcaSync(complete, { nComponents: 9, nIter: 32, seed: 1, device }).W, W, 0);
  });

  test.each([{ seed: 2 }, { nIter: 4 }])("heeds %j", (change) => {
    const weights = (options) => [
      ...logisticPcaSync(complete, { nComponents: 2, nIter: 3, seed: 1, device, ...options }).W.data,
    ];
    expect(weights(change)).not.toEqual(weights({}));
  });
});
