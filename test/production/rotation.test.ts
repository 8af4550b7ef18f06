import { join } from "node:path";
import { toRows } from "../../lib";
import { readTable } from "../../lib/tools/io";
import { loadDataset } from "../../scripts/datasets";
import { commandLineIn, dataFile } from "../cli/support";
import { scratchFolder } from "../io/support";
import { expectClose, sum } from "../support/assertions";
import { sliceRows } from "../support/data";
import { newIncremental, newLogistic, newPca, newProbabilistic } from "../support/estimators";
import { reloaded } from "./support";

const scratch = scratchFolder();
const wine = loadDataset("wine").matrix;
const options = { nComponents: 3, rotation: "varimax" } as const;
const dot = (a, b) => sum(a.map((x, j) => x * b[j]));
const columnsOf = (matrix) =>
  Array.from({ length: matrix.cols }, (_, j) => toRows(matrix).map((row) => row[j]));

// From R 4.3: p <- prcomp(wine, scale. = TRUE); varimax(p$rotation[, 1:3] %*% diag(p$sdev[1:3])), ordered and signed.
const IN_R = [
  [
    0.0305, -0.55934, 0.06112, -0.28965, 0.20539, 0.81612, 0.90248, -0.56208, 0.6635, -0.43728, 0.7395,
    0.87833, 0.39154,
  ],
  [
    0.85674, 0.14477, 0.31791, -0.31915, 0.50599, 0.32779, 0.24522, -0.19855, 0.23441, 0.75154, -0.23037,
    -0.02683, 0.7594,
  ],
  [
    -0.09686, 0.29474, 0.84365, 0.79108, 0.21348, 0.03059, -0.00403, 0.32875, 0.0572, 0.09791, -0.1399,
    -0.03352, -0.1125,
  ],
];

test("a scaled PCA has R's loadings, and scores of unit variance that correlate so with the columns", async () => {
  const model = await newPca({ ...options, scale: true }).fit(wine);
  expectClose(columnsOf(model.loadings).flat(), IN_R.flat(), 1e-4);
  const scores = columnsOf(await model.transform(wine));
  expectClose(
    scores.flatMap((a) => scores.map((b) => dot(a, b) / 177)),
    [1, 0, 0, 0, 1, 0, 0, 0, 1],
    1e-9,
  );
  expectClose(
    scores.flatMap((z) => columnsOf(wine).map((x, j) => dot(z, x) / 177 / model.scale[j])),
    IN_R.flat(),
    1e-4,
  );
  const wider = await newPca({ ...options, nComponents: 6, scale: true }).fit(wine);
  expectClose(wider.truncate(3).loadings.data, model.loadings.data, 1e-9);
});

describe.each([
  ["PCA", (more) => newPca({ scale: true, ...more }), wine],
  ["IncrementalPCA", newIncremental, wine],
  ["ProbabilisticPCA", (more) => newProbabilistic({ scale: true, ...more }), wine],
  ["LogisticPCA", newLogistic, loadDataset("votes").matrix],
])("a rotated %s", (_, create, X) => {
  test("is the same model in other axes, also after a save", async () => {
    const [plain, rotated] = [
      await create({ nComponents: 3 }).fit(X),
      await reloaded(await create(options).fit(X)),
    ];
    expect(rotated.components).toEqual(plain.components);
    const rebuilt = async (model) => (await model.inverseTransform(await model.transform(X))).data;
    expectClose(await rebuilt(rotated), await rebuilt(plain), 1e-7);
    const lengths = ({ loadings }) => toRows(loadings).map((row) => Math.hypot(...row));
    expectClose(lengths(rotated), lengths(plain), 1e-9);
    const squares = columnsOf(rotated.loadings).map((axis) => dot(axis, axis));
    expect(squares).toEqual(squares.toSorted((a, b) => b - a));
    expect(rotated.loadings).not.toEqual(plain.loadings);
  });

  test("keeps its axes when it is matched to itself", async () => {
    const model = await create({ ...options, nComponents: 2 }).fit(X);
    const before = await model.transform(X);
    await model.alignTo(model, { mode: "match" });
    expectClose((await model.transform(X)).data, before.data, 1e-7);
  });

  test("passes its axes to a model that is aligned to it", async () => {
    // The votes support only two components.
    const reference = await create({ ...options, nComponents: 2 }).fit(X);
    const refitted = await (await create({}).alignTo(reference)).fit(sliceRows(X, 3));
    const [ours, theirs] = [columnsOf(await refitted.transform(X)), columnsOf(await reference.transform(X))];
    expectClose(
      ours.map((z, i) => dot(z, theirs[i]) / dot(theirs[i], theirs[i])),
      [1, 1],
      0.05,
    );
  });
});

test("--loadings gives the rotated axes, and --top their largest", async () => {
  const { folder } = scratch;
  commandLineIn(folder).succeed([
    "fit",
    dataFile("wine"),
    "--scale",
    "-k",
    "3",
    "--rotation",
    "varimax",
    "--loadings",
    "l.csv",
    "--top",
    "2",
  ]);
  const table = await readTable(join(folder, "l.csv"), {
    columns: ["loading", "correlation", "share"],
    onNotice() {},
  });
  const expected = IN_R.flatMap((axis) =>
    axis
      .toSorted((a, b) => Math.abs(b) - Math.abs(a))
      .slice(0, 2)
      .flatMap((loading) => [loading, loading, dot(axis, axis) / 13]),
  );
  expectClose(table.data, expected, 1e-4);
});
