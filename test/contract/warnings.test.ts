import { LogisticPCA, logisticPca } from "../../lib";
import {
  batchesOf,
  binaryData,
  factorData,
  mapCells,
  noise,
  rareOnes,
  sliceRows,
  withCell,
  withMissing,
} from "../support/data";
import { device } from "../support/device";
import { newLogistic, newProbabilistic } from "../support/estimators";

const rare = rareOnes(1500, 30);
const table = factorData(200, 8, 1, 2);
const ratings = mapCells(factorData(300, 12, 1), (x) => 1 / (1 + Math.exp(-x)));
const constant = mapCells(table, () => 1);
const inColumn3 = (change) => mapCells(table, (x, _, column) => (column === 3 ? change(x) : x));

const emitted = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
afterEach(() => emitted.mockClear());

const expectOne = (code, text) =>
  expect(emitted.mock.calls).toEqual([[expect.stringMatching(text), { type: "PcaWarning", code }]]);

test.each([
  [
    "rare ones under tipping",
    newLogistic,
    { method: "tipping" },
    rare,
    "PCA_NOTHING_LEARNT",
    /% of the cells are ones.*method: "bayes"\.$/,
  ],
  [
    "rare zeros and a ridge",
    newLogistic,
    { ridge: 0.01 },
    mapCells(rare, (x) => 1 - x),
    "PCA_NOTHING_LEARNT",
    /are zeros.*"bayes" without ridge/,
  ],
  ["a strong ridge", newLogistic, { ridge: 1e6 }, binaryData(100, 8, 1), "PCA_NOTHING_LEARNT", /lower ridge/],
  ["constant cells", newLogistic, {}, constant, "PCA_NOTHING_LEARNT", /constant/],
  [
    "ratings",
    newLogistic,
    { nComponents: 5 },
    ratings,
    "PCA_COMPONENTS_VANISHED",
    /of the 5 .*ProbabilisticPCA/,
  ],
  [
    "a slow fit",
    newLogistic,
    { nComponents: 4, ridge: 1e-4, tol: 1e-12 },
    binaryData(30, 60, 1),
    "PCA_NOT_CONVERGED",
    /200 iterations.*"bayes".*maxIter/,
  ],
  ["unrelated columns", newProbabilistic, {}, noise(200, 20, 1), "PCA_NOTHING_LEARNT", /unrelated/],
  [
    "unrelated columns and an empty one",
    newProbabilistic,
    {},
    mapCells(noise(200, 20, 1), (x, _, column) => (column === 3 ? Number.NaN : x)),
    "PCA_NOTHING_LEARNT",
    /unrelated/,
  ],
  [
    "an empty column",
    newProbabilistic,
    { featureNames: [..."abcdefgh"] },
    inColumn3(() => Number.NaN),
    "PCA_EMPTY_COLUMN",
    /"d" has no observed/,
  ],
  ["a wild cell", newProbabilistic, {}, withCell(table, 7, 5, 9999), "PCA_WILD_CELL", /9999/],
  [
    "more factors than maxComponents",
    newProbabilistic,
    { maxComponents: 2 },
    factorData(300, 20, 1, 5),
    "PCA_COMPONENT_LIMIT",
    /at 2 components.*maxComponents/,
  ],
  [
    "a dwarfed column",
    newProbabilistic,
    {},
    inColumn3((x) => x * 1e-12),
    "PCA_DWARFED_COLUMN",
    /Column 3 .*scale: true/,
  ],
])("%s: one warning, with its cause and cure", async (_, create, options, X, code, text) => {
  await create(options).fit(X);
  expectOne(code, text);
});

test.each([
  ["fitSync", (model) => model.fitSync(rare)],
  ["fitTransform", (model) => model.fitTransform(rare)],
  ["fit of a function", (model) => model.fit(() => [rare])],
])("%s warns once too", async (_, fit) => {
  await fit(newLogistic({ method: "tipping" }));
  expectOne("PCA_NOTHING_LEARNT", /bayes/);
});

test("partialFit warns once, when its warm-up ends", async () => {
  const model = newLogistic({ method: "tipping" });
  for (const batch of batchesOf(sliceRows(rare, 0, 1000), 2, 98)) await model.partialFit(batch);
  expect(emitted).not.toHaveBeenCalled();
  for (const batch of batchesOf(sliceRows(rare, 1000), 100)) await model.partialFit(batch);
  expectOne("PCA_NOTHING_LEARNT", /bayes/);
});

test("sound fits, a limit that was asked for, and the one-call functions are quiet", async () => {
  const binary = binaryData(200, 8, 1);
  await newLogistic().fit(binary);
  await newLogistic({ method: "bayes", nComponents: 7 }).fit(binary);
  await newProbabilistic().fit(withMissing(table, 0.2, 1));
  await newProbabilistic({ scale: true }).fit(inColumn3((x) => x * 1e-12));
  expect((await newLogistic({ maxIter: 2 }).fit(binary)).converged).toBe(false);
  expect((await newLogistic({ tol: 0 }).fit(binary)).converged).toBe(false);
  await LogisticPCA.selectComponents(constant, { candidates: [1], device });
  await logisticPca(constant, { nComponents: 1, device });
  expect(emitted).not.toHaveBeenCalled();
});

test("a stream that learns nothing says so once, long before its warm-up ends", async () => {
  const unrelated = mapCells(noise(10_000, 20, 1), (x) => Number(x > 2.3));
  const model = newLogistic();
  for (const batch of batchesOf(sliceRows(unrelated, 0, 2000), 500)) await model.partialFit(batch);
  expect(emitted).not.toHaveBeenCalled();
  for (const batch of batchesOf(sliceRows(unrelated, 2000), 500)) await model.partialFit(batch);
  expectOne("PCA_NOTHING_LEARNT", /^After \d+ rows, LogisticPCA learnt nothing/);
});

test("the end of the warm-up does not say it again", async () => {
  const model = newProbabilistic({ scale: true });
  for (const batch of batchesOf(noise(5000, 8, 1), 500)) await model.partialFit(batch);
  expectOne("PCA_NOTHING_LEARNT", /^After 1500 rows.*add rows\.$/);
});

test("a stream of rare ones that follow factors is quiet", async () => {
  const model = newLogistic();
  for (const batch of batchesOf(rareOnes(9000, 30), 10, 90, 900)) await model.partialFit(batch);
  expect(emitted).not.toHaveBeenCalled();
});

test("a stream is not told to leave out a column that may yet come", async () => {
  const late = mapCells(factorData(5000, 8, 1, 2), (x, _, column) => (column === 3 ? Number.NaN : x));
  await newProbabilistic().partialFit(late);
  expectOne("PCA_EMPTY_COLUMN", /in the first 5000 rows.*until later rows have some\.$/);
});

test("a slow fit that ignores units is not told to scale", async () => {
  const X = factorData(300, 16, 3, 3);
  const twins = mapCells(X, (x, row, column) => (column === 3 ? X.data[row * X.cols] : x));
  await newProbabilistic({ nComponents: 15, scale: true, noise: "column" }).fit(twins);
  expectOne("PCA_NOT_CONVERGED", /^(?!.*scale).*repeat others/);
});
