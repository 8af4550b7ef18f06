// The latent models on streams whose factors turn and whose means move.
import { expectClose, expectError, sum } from "../support/assertions";
import { batchesOf, mapCells, matrixOf, sliceRows, uniforms, withMissing } from "../support/data";
import { newLogistic, newProbabilistic, stateOf } from "../support/estimators";
import { holdOut } from "../support/held-out";
import { gaussian, reloaded } from "./support";

const [ROWS, COLS] = [20_000, 12];
const [factors, weights, errors] = [
  gaussian(ROWS, 2, 1).data,
  gaussian(COLS, 5, 2).data,
  gaussian(ROWS, COLS, 3).data,
];
const signal = matrixOf(ROWS, COLS, (i, j) => {
  const [angle, w] = [(1.5 * i) / ROWS, weights.subarray(5 * j)];
  const along = (c) => factors[2 * i + c] * (w[c] * Math.cos(angle) + w[c + 2] * Math.sin(angle));
  return along(0) + along(1) + w[4] * angle;
});
const real = withMissing(
  mapCells(signal, (x, i, j) => x + 0.5 * errors[i * COLS + j]),
  0.1,
  4,
);

async function falseAlarms(options) {
  const model = await newProbabilistic(options).fit(sliceRows(real, 0, 2000));
  let alarms = 0;
  for (const batch of batchesOf(sliceRows(real, 2000), 100)) {
    alarms += sum((await model.diagnose(batch)).flagged);
    await model.partialFit(batch);
  }
  return alarms / (ROWS - 2000);
}

test("ProbabilisticPCA follows a drifting stream with gaps at about alpha false alarms", async () => {
  // A model that forgets nothing lies outside the band below.
  expect(await falseAlarms({ nComponents: 2 })).toBeGreaterThan(0.02);
  for (const nComponents of [2, "auto"])
    expectClose([await falseAlarms({ nComponents, halfLife: 500 })], [0.012], 0.008);
});

test.each(["bayes", "tipping"])(
  "LogisticPCA by %s predicts the latest rows better if it forgets",
  async (method) => {
    const draw = uniforms(5);
    const binary = mapCells(signal, (x) => Number(draw() * (1 + Math.exp(-1.5 * x)) < 1));
    const { shown, logLoss } = holdOut(sliceRows(binary, ROWS - 1500));
    const loss = async (options) =>
      logLoss(
        await (await newLogistic({ method, ...options }).fit(sliceRows(binary, 0, ROWS - 1500))).impute(
          shown,
        ),
      );
    expect(await loss({ halfLife: 1000 })).toBeLessThan(0.95 * (await loss({})));
  },
);

test("a mean that moves far beyond the first rows is followed", async () => {
  const model = await newProbabilistic({ halfLife: 100 }).fit(mapCells(real, (x, i) => x + i / 100));
  expectClose([sum(model.mean) / COLS], [198.5], 2);
});

test("fit does not depend on how the rows are split, and a saved model goes on to the same bits", async () => {
  const [create, X] = [() => newProbabilistic({ halfLife: 300 }), sliceRows(real, 0, 2500)];
  const model = await create().fit(X);
  expect(stateOf(await create().fit(batchesOf(X, 77)))).toEqual(stateOf(model));
  const loaded = await reloaded(model);
  for (const each of [model, loaded]) await each.partialFit(sliceRows(real, 2500, 3000));
  expect(stateOf(loaded)).toEqual(stateOf(model));
  expect([loaded.options.halfLife, loaded.nSamplesSeen]).toEqual([300, 3000]);
});

test("a half-life of one row still gives a finite model, and a bad one is refused", async () => {
  expect(
    (await newProbabilistic({ halfLife: 1 }).fit(sliceRows(real, 0, 1000))).mean.every(Number.isFinite),
  ).toBe(true);
  await expectError(() => newLogistic({ halfLife: 0 }), "ERR_INVALID_OPTION", { mentions: ["halfLife"] });
});

test.each([
  ["that has long been quiet", 1000, 0],
  ["that comes after the warm-up", 0, 0],
  ["that comes late, among mostly empty columns,", 0, 13],
])("a factor %s is learnt", async (_, firstRows, emptyCols) => {
  const X = matrixOf(9000, COLS + emptyCols, (i, j) => {
    if (j >= COLS) return Number.NaN;
    const second = i < firstRows || i >= 6000 ? factors[2 * i + 1] * weights[5 * j + 1] : 0;
    return factors[2 * i] * weights[5 * j] + second + 0.3 * errors[i * COLS + j];
  });
  const model = await newProbabilistic({ nComponents: 2, halfLife: 200 }).partialFit(batchesOf(X, 50));
  expectClose([model.noiseVariance], [0.3 ** 2], 0.015);
});
