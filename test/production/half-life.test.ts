import * as fc from "fast-check";
import { toRows } from "../../lib";
import { toCsr } from "../sparse/support";
import { expectClose, expectError, expectFinite, sum } from "../support/assertions";
import { batchesOf, factorData, mapCells, sliceRows, streamOf, withCell } from "../support/data";
import { linearEstimators, newIncremental, newPca, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { expectSameAttributes, listOf, reloaded, svdOf, timesTransposed, withSpectrum } from "./support";

// The mean moves, so a wrong weight shows in every attribute.
const X = mapCells(factorData(240, 7, 1, 3, 1), (x, row, column) => x + (row * (column - 3)) / 100);

/** Each row's weight after these batches. */
function weightsOf(batches, halfLife) {
  let later = sum(batches.map(({ rows }) => rows));
  return batches.flatMap(({ rows }) => {
    later -= rows;
    return Array(rows).fill(2 ** (-later / halfLife));
  });
}

function weightedPca(X, weights, { nComponents: k, scale, center = true }) {
  const [total, d] = [sum(weights), X.cols];
  const perColumn = (term) => listOf(d, (j) => sum(weights.map((w, i) => w * term(X.data[i * d + j], j))));
  const means = perColumn((x) => x / total);
  const squares = perColumn((x, j) => (x - means[j]) ** 2);
  const divisors = squares.map((square) => (scale ? Math.sqrt(square / (total - 1)) : 1));
  const mean = means.map((value) => (center ? value : 0));
  const rows = mapCells(X, (x, i, j) => (Math.sqrt(weights[i]) * (x - mean[j])) / divisors[j]);
  const fit = jacobiPca(rows, k, Array(d).fill(0));
  const variances = jacobiPca(rows, d, Array(d).fill(0)).singularValues.map((s) => (s * s) / (total - 1));
  return {
    ...fit,
    nComponents: k,
    nFeaturesIn: d,
    nSamplesSeen: X.rows,
    mean,
    variance: squares.map((square) => square / total),
    scale: scale ? divisors : undefined,
    explainedVariance: variances.slice(0, k),
    noiseVariance: k < d ? sum(variances.slice(k)) / (d - k) : 0,
  };
}

const byRow = (rows, options) => weightedPca(rows, weightsOf(batchesOf(rows, 1), options.halfLife), options);

describe.each([{}, { scale: true }, { center: false }, { scale: true, center: false }])(
  "PCA with %j",
  (given) => {
    const options = { nComponents: 3, halfLife: 40, ...given };

    test.each(["auto", "covariance", "gram", "svd", "randomized"])(
      "fit by %s weighs row by row",
      async (solver) => {
        expectSameAttributes(await newPca({ ...options, solver }).fit(X), byRow(X, options));
      },
    );

    test.each(["auto", "covariance", "svd"])("partialFit by %s weighs batch by batch", async (solver) => {
      const batches = batchesOf(X, 50, 1, 17);
      const expected = weightedPca(X, weightsOf(batches, 40), options);
      expectSameAttributes(await newPca({ ...options, solver }).partialFit(batches), expected);
    });

    test("sparse and wide rows are weighed alike", async () => {
      const holed = mapCells(X, (x, row, column) => ((row + column * column) % 3 ? 0 : x));
      const batches = batchesOf(holed, 70, 3);
      expectSameAttributes(await newPca(options).fit(toCsr(holed)), byRow(holed, options));
      expectSameAttributes(
        await newPca(options).partialFit(batches.map((batch) => toCsr(batch))),
        weightedPca(holed, weightsOf(batches, 40), options),
      );
      const wide = factorData(9, 14, 3);
      for (const input of [wide, toCsr(wide)]) {
        expectSameAttributes(await newPca(options).fit(input), byRow(wide, options));
      }
    });

    test("partialFit goes on from a fit", async () => {
      const [first, rest] = [sliceRows(X, 0, 200), sliceRows(X, 200)];
      const model = await (await newPca(options).fit(first)).partialFit(rest);
      expectSameAttributes(model, weightedPca(X, weightsOf([...batchesOf(first, 1), rest], 40), options));
    });
  },
);

test("any batches, half-life and size give the weighted decomposition", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1, maxLength: 4 });
  const lives = fc.constantFrom(2.5, 10, 1000, 1e15);
  const property = fc.asyncProperty(
    sizes,
    lives,
    fc.constantFrom(1e-140, 1, 1e140),
    async (sizes, halfLife, size) => {
      const rows = mapCells(X, (x) => x * size);
      const batches = [...batchesOf(sliceRows(rows, 0, 230), ...sizes), sliceRows(rows, 230)];
      const scaled = await newPca({ nComponents: 7, halfLife }).partialFit(batches);
      const expected = weightedPca(X, weightsOf(batches, halfLife), { nComponents: 7 });
      expectClose(scaled.components, expected.components, 1e-9);
      expectClose(
        scaled.explainedVariance.map((x, j) => x / size ** 2 / expected.explainedVariance[j]),
        Array(7).fill(1),
        1e-9,
      );
    },
  );
  return fc.assert(property, { seed: 5, numRuns: 25 });
});

test("a long fit, whose first weights underflow, equals that of its last rows", async () => {
  const long = factorData(9000, 5, 2);
  const options = { nComponents: 2, halfLife: 5 };
  const model = await newPca(options).fit(long);
  expectSameAttributes(model, { ...byRow(sliceRows(long, 8500), options), nSamplesSeen: 9000 });
});

test.each(["auto", "svd"])(
  "IncrementalPCA by %s, with every component, is the weighted decomposition",
  async (solver) => {
    const options = { nComponents: 7, halfLife: 40, batchSize: 30, solver };
    const expected = (batches) => weightedPca(X, weightsOf(batches, 40), options);
    expectSameAttributes(await newIncremental(options).fit(X), expected(batchesOf(X, 30)));
    const batches = batchesOf(X, 2, 50, 1);
    expectSameAttributes(await newIncremental(options).partialFit(batches), expected(batches));
    const sparse = batches.map((batch) => toCsr(batch));
    expectSameAttributes(await newIncremental(options).partialFit(sparse), expected(batches));
  },
);

describe.each(linearEstimators)("$name", ({ create }) => {
  test("follows a subspace that changes, which it does not without a half-life", async () => {
    const variances = [9, 6, ...Array(10).fill(0.1)];
    const [before, after] = [withSpectrum(variances, 3000, 1, 1), withSpectrum(variances, 1000, 2, 2)];
    const angleOf = async (options) => {
      const { components } = await create(options).partialFit([
        ...batchesOf(before, 100),
        ...batchesOf(after, 100),
      ]);
      return Math.acos(svdOf(timesTransposed(components, jacobiPca(after, 2).components)).singularValues[1]);
    };
    expect(await angleOf({ halfLife: 120 })).toBeLessThan(0.05);
    expect(await angleOf({})).toBeGreaterThan(1);
  });

  test("forgets rows that were vast, or far away", async () => {
    const batches = batchesOf(X, 20);
    const expected = await create({ halfLife: 1 }).partialFit(batches);
    for (const spoil of [(x) => x * 1e12, (x) => x + 1e12]) {
      const model = await create({ halfLife: 1 }).partialFit([mapCells(batches[0], spoil), ...batches]);
      expectClose(model.mean, expected.mean, 1e-9, "mean");
      expectClose(model.components, expected.components, 1e-9, "components");
      expectClose(model.explainedVarianceRatio, expected.explainedVarianceRatio, 1e-9, "ratios");
    }
  });

  test("a column that has gone constant leaves a finite model", async () => {
    const stuck = mapCells(X, (x, _, column) => (column === 2 ? 0.1 : x));
    const model = await create({ halfLife: 1, whiten: true }).partialFit([X, ...Array(12).fill(stuck)]);
    expectFinite(model.components, model.explainedVariance, await model.transform(X));
    expectClose(model.components, (await create().partialFit(stuck)).components, 1e-9);
  });

  test("single rows are batches of one, and empty or refused batches age nothing", async () => {
    const [model, expected] = [create({ halfLife: 9 }), create({ halfLife: 9 })];
    const rows = sliceRows(X, 0, 20);
    await expected.partialFit(batchesOf(rows, 1));
    await model.partialFit(streamOf([...toRows(rows), sliceRows(X, 0, 0)]));
    await expectError(() => model.partialFit([X, withCell(X, 3, 3, Number.NaN)]), "ERR_INVALID_INPUT");
    expect(stateOf(await model.partialFit(X))).toEqual(stateOf(await expected.partialFit(X)));
  });

  test("a resumed fit has the bits of an unbroken one", async () => {
    const whole = create({ halfLife: 25 });
    let resumed = create({ halfLife: 25 });
    for (const batch of batchesOf(X, 1, 60)) {
      await whole.partialFit(batch);
      resumed = await reloaded(await resumed.partialFit(batch));
    }
    expect(stateOf(resumed)).toEqual(stateOf(whole));
    expect(await resumed.diagnose(X)).toEqual(await whole.diagnose(X));
  });

  test("merge refuses it on either side", async () => {
    const [plain, forgetful] = [await create().fit(X), await create({ halfLife: 40 }).fit(X)];
    for (const [model, other] of [
      [plain, forgetful],
      [forgetful, plain],
      [create({ halfLife: 40 }), forgetful],
    ]) {
      await expectError(() => model.merge(other), "ERR_INVALID_INPUT", { mentions: ["halfLife"] });
    }
  });

  test.each([0, 0.5, -3, Infinity, Number.NaN, "10"])("refuses a halfLife of %p", (halfLife) =>
    expectError(() => create({ halfLife }), "ERR_INVALID_OPTION", { mentions: ["halfLife"] }),
  );
});

test("truncate keeps the half-life and the weights", async () => {
  const batches = batchesOf(X, 80);
  const short = (await newPca({ nComponents: 5, halfLife: 40 }).partialFit(batches.slice(0, 2))).truncate(2);
  const early = weightedPca(sliceRows(X, 0, 160), weightsOf(batches.slice(0, 2), 40), { nComponents: 2 });
  expectSameAttributes(short, early);
  expectSameAttributes(
    await short.partialFit(batches[2]),
    weightedPca(X, weightsOf(batches, 40), { nComponents: 2 }),
  );
});
