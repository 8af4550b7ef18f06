import { toRows } from "../../lib";
import { expectError, MISMATCH } from "../support/assertions";
import { binaryData, withCell } from "../support/data";
import { estimators, linearEstimators, stateOf } from "../support/estimators";

const X = binaryData(30, 6, 1);

function rowsWith(row, replacement) {
  return toRows(X).with(row, replacement);
}

/** Expects every method to refuse the input, and the model to stay as it was. */
async function expectRefused(
  create,
  input,
  details,
  methods = ["fit", "partialFit", "transform", "fitTransform"],
) {
  const model = await create().fit(X);
  const before = stateOf(model);
  for (const method of methods.flatMap((name) => [name, `${name}Sync`])) {
    await expectError(() => model[method](input), "ERR_INVALID_INPUT", details);
    expect(stateOf(model)).toEqual(before);
  }
}

describe.each(estimators)("$name", ({ create }) => {
  test("fit on 3 rows with k = 4 names both numbers", async () => {
    await expectError(() => create({ nComponents: 4 }).fit(binaryData(3, 6, 1)), MISMATCH, {
      mentions: [3, 4],
    });
  });

  test.each([0, -1, 2.5])("k = %d is named", async (nComponents) => {
    await expectError(() => create({ nComponents }).fit(X), "ERR_INVALID_OPTION", {
      mentions: ["nComponents", nComponents],
    });
  });

  test("k above d names both numbers", async () => {
    await expectError(() => create({ nComponents: 7 }).fit(X), MISMATCH, { mentions: ["nComponents", 7, 6] });
  });

  test.each([
    ["0 rows", { data: new Float64Array(0), rows: 0, cols: 6 }],
    ["an empty array", []],
    ["0 columns", { data: new Float64Array(0), rows: 5, cols: 0 }],
    ["empty rows", [[], [], []]],
  ])("fit on %s names the 0", (_, input) => expectRefused(create, input, { mentions: [0] }, ["fit"]));

  test.each([Infinity, -Infinity])("one %d is named by row and column", (value) =>
    expectRefused(create, withCell(X, 23, 4, value), { row: 23, column: 4, mentions: [23, 4, "Infinity"] }),
  );

  test.each([5, 7])("a ragged row of %i cells is named, with both lengths", (length) =>
    expectRefused(create, rowsWith(19, Array(length).fill(1)), { row: 19, mentions: [19, length, 6] }),
  );

  test.each(["1", "", "yes"])("the string cell %j is named by row and column", (text) =>
    expectRefused(create, rowsWith(21, [0, 1, 0, text, 1, 1]), { row: 21, column: 3, mentions: [21, 3] }),
  );

  test.each([179, 181])("data.length %i for 30 × 6 gives both shapes", (length) =>
    expectRefused(create, { ...X, data: new Float64Array(length) }, { mentions: [length, 30, 6] }),
  );

  test("a batch with other columns gives both widths", () =>
    expectRefused(create, binaryData(30, 9, 2), { mentions: [9, 6] }, ["partialFit", "transform"]));

  test("a stream that changes its columns gives both widths", () =>
    expectRefused(create, [X, binaryData(30, 9, 2)], { mentions: [9, 6] }, ["fit", "partialFit"]));
});

describe.each(linearEstimators)("$name", ({ create }) => {
  test("one NaN is named by row and column", () =>
    expectRefused(create, withCell(X, 23, 4, Number.NaN), { row: 23, column: 4, mentions: [23, 4, "NaN"] }));

  test("one null is named by row and column", () =>
    expectRefused(create, rowsWith(21, [0, 1, 0, null, 1, 1]), { row: 21, column: 3 }));

  test.each([1, undefined])("fit on 1 row with k = %s names the 1", async (nComponents) => {
    await expectError(() => create({ nComponents }).fit([[1, 2, 3]]), "ERR_INVALID_INPUT", { mentions: [1] });
  });
});
