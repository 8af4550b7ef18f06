import * as fc from "fast-check";
import { PcaError, pca, toRows } from "../../lib";
import { expectClose, expectError } from "../support/assertions";
import { batchesOf, binaryData, mapCells, noise, rowOf, streamOf } from "../support/data";
import { device } from "../support/device";
import { estimators, linearEstimators, newLogistic, newPca, stateOf } from "../support/estimators";
import { expectSameModel, expectSameValues, thinned, toCoo, toCsr } from "./support";

const X = thinned(binaryData(60, 8, 2), 0.8);
const [csr, coo] = [toCsr(X), toCoo(X)];
const changed = (list, at, value) => Float64Array.from(list, (old, i) => (i === at ? value : old));

describe.each(estimators)("$name", ({ create }) => {
  test("takes sparse rows in every method", async () => {
    const dense = create().fitSync(X);
    const scores = dense.transformSync(X);
    expectSameModel(create().fitSync(csr), dense, 1e-9);
    expectSameModel(await create().fit(streamOf(batchesOf(X, 9).map((batch) => toCoo(batch)))), dense, 1e-9);
    expectSameModel(create().partialFitSync(coo), create().partialFitSync(X), 1e-9);
    expectSameValues(await create().fitTransform(coo), scores, 1e-9);
    expectSameValues(create().fitTransformSync(csr), scores, 1e-9);
    expectSameValues(dense.transformSync(coo), scores, 1e-12);
    expectSameValues(await dense.inverseTransform(toCsr(scores)), dense.inverseTransformSync(scores), 1e-12);
    for (const row of [0, 3]) {
      const indices = csr.indices.slice(csr.indptr[row], csr.indptr[row + 1]).reverse();
      expectClose(
        dense.transformRow({ indices, data: Array.from(indices, () => 1) }),
        rowOf(scores, row),
        1e-9,
      );
      expectClose(dense.transformRow({ indices: [...indices] }), rowOf(scores, row), 1e-9);
    }
    const none = { format: "csr", indptr: [0], indices: [], rows: 0, cols: 8 };
    expect(await dense.transform(none)).toMatchObject({ rows: 0, cols: 2 });
  });

  test("a stream that begins with dense rows may go on with sparse ones", async () => {
    const batches = batchesOf(X, 9).map((batch, i) => (i % 2 ? toCoo(batch) : batch));
    expect(stateOf(await create().fit(batches))).toEqual(stateOf(await create().fit(X)));
  });

  test("partialFit copies its matrix before it returns", async () => {
    const own = structuredClone(csr);
    const pending = create().partialFit(own);
    own.indices.fill(99);
    expect(stateOf(await pending)).toEqual(stateOf(await create().partialFit(csr)));
  });

  test("columns are matched by name, and others are left out", async () => {
    const featureNames = [..."abcdefgh"];
    const model = await create({ featureNames }).fit(csr);
    const wider = { ...coo, col: coo.col.map((j) => 8 - j), cols: 9, columns: [..."zhgfedcba"] };
    const extra = { row: [...wider.row, 1], col: [...wider.col, 0], data: [...wider.data, 77] };
    expect(await model.transform({ ...wider, ...extra })).toEqual(await model.transform(csr));
  });

  test("a bad cell is named, in a stream too", async () => {
    const bad = { ...csr, data: changed(csr.data, csr.indptr[10], Infinity) };
    const column = csr.indices[csr.indptr[10]];
    await expectError(() => create().fit([csr, bad]), "ERR_INVALID_INPUT", { row: 70, column });
    await expectError(() => create().partialFit(bad), "ERR_INVALID_INPUT", { row: 10, column });
    await expectError(() => create().fitSync(X).transform(bad), "ERR_INVALID_INPUT", { row: 10, column });
  });

  test("a width that no memory holds is refused", () => {
    const huge = { format: "coo", row: [0, 9], col: [0, 5], rows: 10, cols: 2 ** 31 - 1, absent: "zero" };
    return expectError(() => create().fit(huge), "ERR_LIMIT_EXCEEDED");
  });
});

test.each([Int8Array, Uint16Array, Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array])(
  "its arrays may be of %p",
  async (Type) => {
    const cast = (list) => Type.from(list, Type.name.startsWith("Big") ? BigInt : Number);
    const [small] = batchesOf(X, 20);
    const { indptr, indices, data, ...rest } = toCsr(small);
    const model = await newPca().fit({
      ...rest,
      indptr: cast(indptr),
      indices: cast(indices),
      data: cast(data),
    });
    expect(stateOf(model)).toEqual(stateOf(await newPca().fit(toCsr(small))));
  },
);

test("toRows gives every cell", () => {
  const triplets = { format: "coo", row: [1, 0], col: [0, 2], data: [5, 7], rows: 2, cols: 3 };
  expect(toRows(triplets)).toEqual([
    [0, 0, 7],
    [5, 0, 0],
  ]);
  expect(toRows({ ...triplets, absent: "missing" })[0]).toEqual([Number.NaN, Number.NaN, 7]);
  expect(toRows(csr)).toEqual(toRows(X));
});

test("without data each entry is 1, and single precision gives single results", async () => {
  const model = await newPca({ nComponents: 2 }).fit({ ...csr, data: undefined });
  expect(stateOf(model)).toEqual(stateOf(await newPca({ nComponents: 2 }).fit(csr)));
  const single = Float32Array.from((await model.transform(csr)).data);
  expect((await model.transform({ ...csr, data: Float32Array.from(csr.data) })).data).toEqual(single);
  const ones = new Uint16Array(csr.data.length).fill(0x3c00);
  expect((await model.transform({ ...csr, data: ones, dtype: "float16" })).data).toEqual(single);
  expectSameValues((await pca(coo, { device })).mu, (await pca(X, { device })).mu, 1e-12);
});

test.each([
  [
    "an index past the width",
    { ...csr, indices: changed(csr.indices, csr.indptr[5], 8) },
    { row: 5, mentions: [`indices[${csr.indptr[5]}]`, 8] },
  ],
  [
    "a negative index",
    { ...csr, indices: changed(csr.indices, csr.indptr[5], -1) },
    { row: 5, mentions: ["is -1"] },
  ],
  [
    "a fractional index",
    { ...csr, indices: changed(csr.indices, 0, 0.5) },
    { mentions: ["indices[0]", 0.5] },
  ],
  [
    "an index that wraps in 32 bits",
    { ...csr, indices: changed(csr.indices, 0, 2 ** 32) },
    { mentions: [2 ** 32] },
  ],
  ["pointers that fall", { ...csr, indptr: changed(csr.indptr, 9, 0) }, { row: 8, mentions: ["indptr[9]"] }],
  ["pointers past the entries", { ...csr, indptr: changed(csr.indptr, 9, 1e9) }, { mentions: ["indptr[9]"] }],
  ["pointers from 1", { ...csr, indptr: csr.indptr.map((start) => start + 1) }, { mentions: ["indptr[0]"] }],
  [
    "entries after the last row",
    { ...csr, data: undefined, indices: [...csr.indices, 0] },
    { mentions: ["indptr[60]"] },
  ],
  ["too few pointers", { ...csr, indptr: csr.indptr.subarray(1) }, { mentions: ["indptr", 60, 61] }],
  ["too few values", { ...csr, data: csr.data.subarray(1) }, { mentions: ["data", "indices"] }],
  ["text among the values", { ...csr, data: Array.from(csr.data, String) }, { mentions: ["data[0]"] }],
  ["a row past the height", { ...coo, row: changed(coo.row, 4, 60) }, { mentions: ["row[4]", 60] }],
  [
    "a column of NaN",
    { ...coo, col: changed(coo.col, 4, Number.NaN) },
    { row: coo.row[4], mentions: ["col[4]"] },
  ],
  ["too few rows", { ...coo, row: coo.row.subarray(1) }, { mentions: ["row has"] }],
  ["no col", { ...coo, col: undefined }, { mentions: ["col"] }],
  ["compressed columns", { ...csr, format: "csc" }, { mentions: ['"csc"', '"csr"'] }],
  ["triplets with no format", { ...coo, format: undefined }, { mentions: ['"coo"'] }],
  ["another meaning of absent", { ...csr, absent: "nan" }, { mentions: ['"missing"'] }],
])("%s is refused by name", async (_, bad, details) => {
  await expectError(() => newPca().fit(bad), "ERR_INVALID_INPUT", details);
  await expectError(() => newLogistic().fitSync(X).transformSync(bad), "ERR_INVALID_INPUT", details);
});

test("where absent cells are missing, a duplicate entry is refused", async () => {
  const twice = { format: "coo", row: [0, 2, 1, 2], col: [0, 3, 1, 3], rows: 3, cols: 8, absent: "missing" };
  await expectError(() => newLogistic().fit(twice), "ERR_INVALID_INPUT", { row: 2, column: 3 });
  await expectError(() => newLogistic().fit([X, twice]), "ERR_INVALID_INPUT", { row: 62, column: 3 });
});

test("a stream's matrices each keep their own meaning of absent", async () => {
  const gappy = mapCells(X, (cell, i, j) => ((i + j) % 3 ? cell : Number.NaN));
  const fit = (source) => newLogistic({ maxIter: 5, precision: "float64" }).fit(source);
  expectSameModel(await fit([csr, toCsr(gappy, "missing")]), await fit([X, gappy]), 1e-6);
  expectSameModel(await fit([toCsr(gappy, "missing"), csr]), await fit([gappy, X]), 1e-6);
});

test.each(linearEstimators)(
  "$name refuses absent cells that are missing, unless there are none",
  async ({ create }) => {
    await expectError(() => create().fit({ ...csr, absent: "missing" }), "ERR_INVALID_INPUT", {
      row: 0,
      column: rowOf(X, 0).indexOf(0),
      mentions: ["ProbabilisticPCA"],
    });
    expectSameModel(await create().fit(toCsr(X, "missing")), await create().fit(X), 1e-9);
  },
);

test("any one value in any array gives a model or a coded error", () =>
  fc.assert(
    fc.asyncProperty(
      fc.constantFrom([csr, "indptr"], [csr, "indices"], [coo, "row"], [coo, "col"]),
      fc.nat(),
      fc.oneof(fc.integer({ min: -2, max: 70 }), fc.double()),
      async ([form, name], at, value) => {
        const altered = { ...form, [name]: changed(form[name], at % form[name].length, value) };
        const outcome = await newPca({ nComponents: 2 })
          .fit(altered)
          .then(
            ({ nSamplesSeen }) => nSamplesSeen,
            (error) => error instanceof PcaError && error.code,
          );
        expect([60, "ERR_INVALID_INPUT"]).toContain(outcome);
      },
    ),
    { seed: 1977, numRuns: 150 },
  ));

test.each(["values", "value", "vals", "val"])("%s in place of data is refused", async (field) => {
  const model = newPca().fitSync(X);
  const details = { mentions: [`has ${field} but`, "Name it data"] };
  await expectError(() => model.transformRow({ indices: [1], [field]: [5] }), "ERR_INVALID_INPUT", details);
  for (const { data, ...rest } of [csr, coo])
    await expectError(() => model.transform({ ...rest, [field]: data }), "ERR_INVALID_INPUT", details);
});

test("other names go by position only where one side's are made up", async () => {
  const [featureNames, columns] = [[..."abcdefgh"], [..."abcdefgz"]];
  const madeUp = columns.map((_, j) => `column_${j + 1}`);
  const model = newPca({ featureNames }).fitSync(csr);
  const scores = model.transformSync(csr);
  await expectError(() => model.transform({ ...csr, columns }), "ERR_INVALID_INPUT", {
    mentions: ['"h"', "columns: model.featureNames"],
  });
  expect(model.transformSync({ ...csr, columns: madeUp })).toEqual(scores);
  expect(
    newPca({ featureNames: madeUp })
      .fitSync(csr)
      .transformSync({ ...csr, columns }),
  ).toEqual(scores);
});

test("columns that change between calls are matched afresh", () => {
  const model = newPca({ featureNames: [..."abcdefgh"] }).fitSync(csr);
  const columns = [..."bacdefgh"];
  const row = { format: "csr", indptr: [0, 1], indices: [0], rows: 1, cols: 8, columns };
  expectClose(model.transformSync(row).data, model.transformRow({ indices: [1] }), 1e-12);
  columns.reverse();
  expectClose(model.transformSync(row).data, model.transformRow({ indices: [7] }), 1e-12);
});

test("toRows takes a shape", () => {
  const { rows, cols, ...rest } = coo;
  expect(toRows({ ...rest, shape: [rows, cols] })).toEqual(toRows(X));
});

test("a row out of order is found wherever it lies among empty and ordered rows", () => {
  const anyRows = fc.array(fc.array(fc.nat(3), { maxLength: 3 }), { minLength: 1, maxLength: 5 });
  // Its fitted means are far above their spreads, so it merges each row with a list of columns in order.
  const model = newPca({ nComponents: 2 }).fitSync(mapCells(noise(20, 4, 1), (cell) => cell + 100));
  fc.assert(
    fc.property(anyRows, (rows) => {
      const indptr = [0, ...rows.map((_, i) => rows.slice(0, i + 1).flat().length)];
      const X = { format: "csr", indptr, indices: Int32Array.from(rows.flat()), rows: rows.length, cols: 4 };
      const dense = rows.map((row) => [0, 1, 2, 3].map((j) => row.filter((column) => column === j).length));
      expectClose(model.transformSync(X).data, model.transformSync(dense).data, 1e-10);
    }),
    { seed: 1950, numRuns: 500 },
  );
});
