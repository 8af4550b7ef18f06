import { load, PCA, toRows } from "../../lib";
import { read, readTable } from "../../lib/tools/io";
import { scratchFolder } from "../io/support";
import { expectClose, expectError } from "../support/assertions";
import { binaryData, transpose, withCell } from "../support/data";
import { device } from "../support/device";
import { estimators, stateOf } from "../support/estimators";

const featureNames = ["a", "b", "c", "d", "e"];
const X = binaryData(50, 5, 1);

/** X's columns in this order. One that is not a feature is all Infinity, which no estimator takes. */
function tableOf(columns, matrix = X) {
  const cells = toRows(matrix).flatMap((row) =>
    columns.map((name) => row[featureNames.indexOf(name)] ?? Infinity),
  );
  return { data: Float64Array.from(cells), rows: matrix.rows, cols: columns.length, columns };
}

const shuffled = tableOf(["c", "id", "a", "e", "b", "d"]);

describe.each(estimators)("$name", ({ create }) => {
  const model = create({ featureNames });
  beforeAll(() => model.fit(X));

  test.each([
    ["in another order", tableOf(featureNames.toReversed())],
    ["among others", shuffled],
    [
      "of a column-major tensor",
      { data: transpose(shuffled).data, shape: [50, 6], fortranOrder: true, columns: shuffled.columns },
    ],
    ["of a list of rows", Object.assign(toRows(shuffled), { columns: shuffled.columns })],
  ])("finds its columns %s", async (_, table) => {
    const scores = await model.transform(X);
    expect(await model.transform(table)).toEqual(scores);
    expect(model.transformSync(table)).toEqual(scores);
    const fitted = create({ featureNames });
    expect(await fitted.fitTransform(table)).toEqual(scores);
    const expected = await (await create().fit(X)).partialFit(X);
    expect(stateOf(await fitted.partialFit(table))).toEqual(stateOf(expected));
  });

  test("matches each item of a stream by itself", async () => {
    const fitted = await create({ featureNames }).fit(
      [shuffled, tableOf(featureNames.toReversed())].values(),
    );
    expect(stateOf(fitted)).toEqual(stateOf(await create().fit([X, X].values())));
  });

  test("goes on matching once saved and loaded", async () => {
    const loaded = await load(await model.toBuffer(), { device });
    expect(await loaded.transform(shuffled)).toEqual(await model.transform(X));
  });
});

describe("a model with names", () => {
  const model = new PCA({ device, nComponents: 2, featureNames });
  beforeAll(() => model.fit(X));

  test("goes by position where columns is a count", async () => {
    expect(await model.transform({ ...X, columns: 5 })).toEqual(await model.transform(X));
  });

  test.each([
    ["some of its names, in their places", { ...X, columns: ["a", "B", "c", "D", "e"] }, ['"b"', '"B"']],
    ["a missing name and a moved one", { ...X, columns: ["b", "z", "c", "d", "e"] }, ['"a"', '"b"']],
    ["its names in another case and order", { ...X, columns: ["C", "A", "B", "D", "E"] }, ['"a"']],
    ["a name twice", tableOf(["b", "a", "c", "d", "e", "a"]), ['"a"']],
    ["too few names, in another order", { ...X, columns: ["b", "a"] }, [5, 2]],
    ["a missing last column", tableOf(["a", "b", "c", "d"]), ['"e"']],
  ])("refuses %s", async (_, table, mentions) => {
    await expectError(() => model.transform(table), "ERR_INVALID_INPUT", { mentions });
    await expectError(() => model.partialFit(table), "ERR_INVALID_INPUT", { mentions });
  });

  test("names a bad cell by its own column", () =>
    expectError(
      () => model.transform(tableOf(shuffled.columns, withCell(X, 7, 1, Infinity))),
      "ERR_INVALID_INPUT",
      { row: 7, column: 1, mentions: ['"b"'] },
    ));

  test("matches one row, but no scores", async () => {
    const row = { ...shuffled, data: shuffled.data.subarray(0, 6), rows: 1 };
    expect(model.transformRow(row)).toEqual(model.transformRow(X.data.subarray(0, 5)));
    const Z = await model.transform(X);
    expect(await model.inverseTransform({ ...Z, columns: ["b", "a"] })).toEqual(
      await model.inverseTransform(Z),
    );
  });
});

test("a model without names goes by position", async () => {
  const model = await new PCA({ device }).fit(X);
  expect(await model.transform({ ...X, columns: featureNames.toReversed() })).toEqual(
    await model.transform(X),
  );
});

describe("files whose columns differ in order", () => {
  const { save } = scratchFolder();
  const rows = [
    [-0.12, 3.64, 7.16],
    [0.7, 2.75, -4.09],
    [-0.85, 0.78, 10.32],
    [-0.06, 3.33, 8.98],
    [0.73, -7.74, 10.33],
    [0.17, 3.45, 4.88],
  ];
  const lines = [["a", "b", "c"], ...rows];
  const train = save(lines.join("\n"), "train.csv");
  const reordered = save(lines.map(([a, b, c]) => [c, a, b]).join("\n"), "reordered.csv");
  const create = () => new PCA({ device, nComponents: 1, featureNames: ["a", "b", "c"] });

  test("score alike, as in scikit-learn", async () => {
    const model = await create().fit(await readTable(train));
    const { data } = await model.transform(await readTable(reordered));
    expectClose(data.subarray(0, 2), [-0.562058, -9.777725], 1e-6);
  });

  test("stream alike", async () => {
    expect(stateOf(await create().fit(read(reordered)))).toEqual(stateOf(await create().fit(read(train))));
  });
});
