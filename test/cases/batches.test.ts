import { expectClose, expectError, expectRelative, sum } from "../support/assertions";
import { batchesOf, factorData, rowOf, sliceRows } from "../support/data";
import { fitScenario, linearEstimators, newIncremental } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { caseScenarios, dataNamed } from "../support/scenarios";
import { expectAttributes, expectSpectrum } from "../support/spectrum";

describe.each(["auto", "svd"])("IncrementalPCA with solver %s", (solver) => {
  test("101 × 4 in batches of 10 with k = 2: all 101 rows count", async () => {
    const model = await fitScenario(caseScenarios.oddTail, { solver });
    expect(model.nSamplesSeen).toBe(101);
    expectAttributes(model, caseScenarios.oddTail);
  });

  test.each([1, 2])("batchSize %i, below k = 4, works", async (batchSize) => {
    // With rank 4, keeping 4 components loses nothing, whatever the batches.
    const X = factorData(41, 7, 1, 4, 0);
    const model = await newIncremental({ nComponents: 4, batchSize, solver }).fit(X);
    expect(model.nSamplesSeen).toBe(41);
    expectSpectrum(model, jacobiPca(X, 4));
  });

  test("k unset and a first batch shorter than d: k grows to d", async () => {
    const X = factorData(12, 7, 2);
    const model = newIncremental({ solver });
    for (const batch of batchesOf(X, 3, 2)) {
      await model.partialFit(batch);
      expect(model.nComponents).toBe(Math.min(model.nSamplesSeen, 7));
      expectSpectrum(model, jacobiPca(sliceRows(X, 0, model.nSamplesSeen)));
    }
    expect(model.nComponents).toBe(7);
  });

  test("later batches of exactly k rows: noiseVariance follows its formula", async () => {
    const model = await fitScenario(caseScenarios.batchesOfK, { solver });
    expectAttributes(model, caseScenarios.batchesOfK);
    const total = (sum(model.variance) * 15) / 14;
    expectRelative([model.noiseVariance], [(total - sum(model.explainedVariance)) / (7 - 5)], 1e-9);
  });

  test.each([
    ["whose mean drifts", caseScenarios.driftingMean],
    ["whose main direction changes late", caseScenarios.lateDirection],
  ])("a stream %s equals scikit-learn, and its ratios sum to at most 1", async (_, scenario) => {
    const model = await fitScenario(scenario, { solver });
    expectAttributes(model, scenario);
    expect(sum(model.explainedVarianceRatio)).toBeLessThanOrEqual(1);
  });
});

describe.each(linearEstimators)("$name", ({ create }) => {
  test("one row at a time from the start, k = 3: readable from the third row", async () => {
    const X = factorData(12, 5, 3, 3, 0);
    const model = create({ nComponents: 3 });
    for (let seen = 1; seen <= X.rows; seen++) {
      await model.partialFit([rowOf(X, seen - 1)]);
      expect([model.nSamplesSeen, model.isFitted]).toEqual([seen, seen >= 3]);
      if (seen < 3) await expectError(() => model.components, "ERR_NOT_FITTED");
      else expectSpectrum(model, jacobiPca(sliceRows(X, 0, seen), 3));
    }
  });

  test("5 × 7 with k = 5: noiseVariance is 0, not NaN", async () => {
    const model = await create({ nComponents: 5 }).fit(sliceRows(dataNamed("15 × 7"), 0, 5));
    expect(model.noiseVariance).toBeGreaterThanOrEqual(0);
    expectClose([model.noiseVariance], [0], 1e-12 * model.explainedVariance[0]);
  });
});
