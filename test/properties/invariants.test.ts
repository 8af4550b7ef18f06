import * as fc from "fast-check";
import { toRows } from "../../lib";
import {
  expectClose,
  expectFalling,
  expectLargestEntriesPositive,
  expectNeverFalls,
  expectOrthonormal,
  expectRelative,
  sum,
} from "../support/assertions";
import { batchesOf, binaryData, factorData, mapCells, streamOf, withMissing } from "../support/data";
import { estimators, exactRoutes, newIncremental, newLogistic, newPca, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";

const check = (...args) => fc.assert(fc.asyncProperty(...args), { seed: 20080501, numRuns: 40 });

const between = (min, max) => fc.integer({ min, max });
const seeds = between(0, 1e6);
const chunkSizes = fc.array(between(1, 25), { minLength: 1, maxLength: 5 });

/** Tall and wide, of full or low rank, small or large, with any k that fits. */
const problems = fc
  .record({
    rows: between(2, 50),
    cols: between(1, 14),
    seed: seeds,
    rank: between(1, 6),
    noiseLevel: fc.constantFrom(0, 1e-6, 0.3, 3),
    size: fc.constantFrom(1e-30, 1, 1e30),
    pick: fc.nat(),
  })
  .map(({ rows, cols, seed, rank, noiseLevel, size, pick }) => ({
    X: mapCells(factorData(rows, cols, seed, rank, noiseLevel), (value) => value * size),
    k: 1 + (pick % Math.min(rows, cols)),
    size,
  }));

describe.each(exactRoutes)("$name", ({ create }) => {
  test("components are orthonormal and signed, and their variances fall and sum to at most the whole", () =>
    check(problems, async ({ X, k }) => {
      const model = await create({ nComponents: k }).fit(X);
      expectOrthonormal(model.components);
      expectLargestEntriesPositive(model.components);
      expectFalling([...model.singularValues, 0]);
      expect(sum(model.explainedVarianceRatio)).toBeLessThanOrEqual(1 + 1e-12);
      expect(model.noiseVariance).toBeGreaterThanOrEqual(0);
    }));

  test("with every component, rows come back from their scores", () =>
    check(problems, async ({ X, size }) => {
      const model = create();
      // A direction lost in the rounding of a squared matrix holds up to the root of that rounding.
      expectClose(await model.inverseTransform(await model.fitTransform(X)), X, 1e-7 * size);
    }));

  test("scores come back from their rows", () =>
    check(problems, async ({ X, k, size }) => {
      const model = create({ nComponents: k });
      const Z = await model.fitTransform(X);
      expectClose(await model.transform(await model.inverseTransform(Z)), Z, 1e-9 * size);
    }));
});

test("whitening and scaling are undone on the way back", () =>
  check(
    between(12, 40),
    between(1, 8),
    seeds,
    fc.boolean(),
    fc.boolean(),
    async (rows, cols, seed, scale, center) => {
      const X = factorData(rows, cols, seed);
      const model = newPca({ whiten: true, scale, center });
      expectClose(await model.inverseTransform(await model.fitTransform(X)), X, 1e-10);
    },
  ));

test("IncrementalPCA stays orthonormal, and never overstates a singular value, over any batches", () =>
  check(problems, chunkSizes, async ({ X, k }, sizes) => {
    const model = await newIncremental({ nComponents: k }).partialFit(batchesOf(X, ...sizes));
    expectOrthonormal(model.components);
    const exact = jacobiPca(X, k).singularValues;
    expect([...model.singularValues].filter((value, j) => !(value <= exact[j] + 1e-9 * exact[0]))).toEqual(
      [],
    );
  }));

test.each(estimators)(
  "$name's fit gives the same bits however a source chunks its rows",
  ({ create, kind }) =>
    check(
      between(4, 90),
      between(2, 9),
      seeds,
      chunkSizes,
      fc.boolean(),
      async (rows, cols, seed, sizes, asRows) => {
        const X =
          kind === "logistic"
            ? withMissing(binaryData(rows, cols, seed), 0.1, seed)
            : factorData(rows, cols, seed);
        const chunks = batchesOf(X, ...sizes).flatMap((chunk, i) =>
          asRows && i % 2 ? toRows(chunk) : [chunk],
        );
        expect(stateOf(await create().fit(streamOf(chunks)))).toEqual(
          stateOf(await create().fit(streamOf([X]))),
        );
      },
    ),
);

test("a long stream gives the same bits however it is chunked", async () => {
  const X = factorData(40_000, 30, 1);
  for (const create of [
    () => newPca({ nComponents: 3 }),
    () => newPca({ nComponents: 3, halfLife: 5 }),
    () => newIncremental({ nComponents: 3, batchSize: 3000 }),
  ]) {
    const expected = stateOf(await create().fit(streamOf([X])));
    const property = fc.asyncProperty(fc.array(between(100, 30_000), { minLength: 1 }), async (sizes) => {
      expect(stateOf(await create().fit(streamOf(batchesOf(X, ...sizes))))).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 3 });
  }
});

test.each([
  ["PCA", newPca],
  ["IncrementalPCA with k = d", newIncremental],
])("%s merges to the same model in any order and any tree", (_, create) =>
  check(
    between(12, 70),
    between(1, 6),
    seeds,
    chunkSizes,
    fc.infiniteStream(fc.nat()),
    async (rows, cols, seed, sizes, picks) => {
      const X = factorData(rows, cols, seed);
      const models = await Promise.all(
        batchesOf(X, ...sizes).map((shard) => create({ nComponents: cols }).partialFit(shard)),
      );
      const takeAny = () => models.splice(picks.next().value % models.length, 1)[0];
      while (models.length > 1) models.push(await takeAny().merge(takeAny()));
      const expected = jacobiPca(X);
      expect(models[0].nSamplesSeen).toBe(rows);
      expectRelative(models[0].singularValues, expected.singularValues, 1e-10);
      expectClose(models[0].components, expected.components, 1e-9);
      expectClose(models[0].mean, expected.mean, 1e-12);
    },
  ),
);

test("LogisticPCA's bound never falls", () => {
  const options = fc.record({
    nComponents: between(1, 4),
    init: fc.constantFrom("svd", "random"),
    ridge: fc.constantFrom(1e-4, 0.01, 5),
    seed: seeds,
  });
  return check(
    between(4, 50),
    between(4, 20),
    fc.constantFrom(0, 0.2, 0.7),
    options,
    async (rows, cols, missing, chosen) => {
      const X = withMissing(binaryData(rows, cols, chosen.seed), missing, chosen.seed + 1);
      expectNeverFalls((await newLogistic({ ...chosen, maxIter: 30, tol: 0 }).fit(X)).lowerBounds);
    },
  );
});
