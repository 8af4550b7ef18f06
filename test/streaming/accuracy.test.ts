import { FACTORS, population, sorted } from "../../bench/data/population";
import { expectNeverFalls } from "../support/assertions";
import { batchesOf, streamOf } from "../support/data";
import { newLogistic } from "../support/estimators";

const create = () => newLogistic({ nComponents: FACTORS });

describe("on 200,000 rows", () => {
  const { X, heldOutLoss } = population(200_000, 24);
  const batchFit = create();
  let batchLoss = 0;
  beforeAll(async () => {
    await batchFit.fit(X);
    batchLoss = await heldOutLoss(batchFit);
  });

  test("the loss tells a good model from a poor one", async () => {
    const poor = await newLogistic({ nComponents: FACTORS - 1 }).fit(batchesOf(X, 20_000)[0]);
    expect((await heldOutLoss(poor)) / batchLoss).toBeGreaterThan(1.01);
  });

  test.each([100, 5000])("one pass of partialFit in batches of %i is within 1%% of fit", async (size) => {
    const model = await create().partialFit(streamOf(batchesOf(X, size)));
    expect(model.nSamplesSeen).toBe(200_000);
    expect(Math.abs((await heldOutLoss(model)) / batchLoss - 1)).toBeLessThan(0.01);
  });

  test("the multi-pass fit is within 0.1% of it, with one pass for each iteration one to start and one to finish", async () => {
    const batches = batchesOf(X, 5000);
    const open = jest.fn(() => streamOf(batches));
    const model = await create().fit(open);
    expect(model).toMatchObject({ converged: true, nSamplesSeen: 200_000 });
    expect(open).toHaveBeenCalledTimes(model.nIter + 2);
    expectNeverFalls(model.lowerBounds);
    expect(Math.abs((await heldOutLoss(model)) / batchLoss - 1)).toBeLessThan(0.001);
    expect(Math.abs(model.lowerBounds.at(-1) / batchFit.lowerBounds.at(-1) - 1)).toBeLessThan(0.001);
  });
});

test.each([
  ["rare ones", { shift: -3.5 }, 20_000, 500],
  ["one batch that is sorted", { order: sorted }, 20_000, 20_000],
  ["single rows", {}, 4000, 1],
])("partialFit is within 1%% of fit on %s", async (_, shape, rows, size) => {
  const { X, heldOutLoss } = population(rows, 24, shape);
  const [batch, stepwise] = [await create().fit(X), await create().partialFit(batchesOf(X, size))];
  expect((await heldOutLoss(stepwise)) / (await heldOutLoss(batch))).toBeLessThan(1.01);
});
