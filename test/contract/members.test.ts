import { devices, toRows } from "../../lib";
import {
  expectClose,
  expectError,
  expectLargestEntriesPositive,
  expectShape,
  MISMATCH,
} from "../support/assertions";
import { binaryData, factorData, rowOf, withCell } from "../support/data";
import { device } from "../support/device";
import { estimators, stateOf } from "../support/estimators";

const weak = binaryData(50, 7, 1);
const other = binaryData(30, 7, 2);
const Z = [[0.5, -1]];

const reads = [
  (model) => model.components,
  (model) => model.transform(weak),
  (model) => model.transformSync(weak),
  (model) => model.transformRow(rowOf(weak, 0)),
  (model) => model.inverseTransform(Z),
  (model) => model.inverseTransformSync(Z),
];

describe.each(estimators)("$name", ({ create, kind, arrays }) => {
  // ProbabilisticPCA takes such weak factors for noise, and would have no components to compare.
  const X = kind === "probabilistic" ? factorData(50, 7, 1, 3, 0.3) : weak;

  test("before a fit, only kind, isFitted and nSamplesSeen can be read", async () => {
    const model = create();
    expect([model.kind, model.isFitted, model.nSamplesSeen]).toEqual([kind, false, 0]);
    for (const read of reads) await expectError(() => read(model), "ERR_NOT_FITTED");
    for (const name of [...arrays, "nComponents", "nFeaturesIn"])
      await expectError(() => model[name], "ERR_NOT_FITTED");
  });

  test.each(["fit", "partialFit", "fitSync", "partialFitSync"])(
    "%s gives the model itself, fitted",
    async (method) => {
      const model = create();
      const result = model[method](X);
      expect(method.endsWith("Sync") ? result : await result).toBe(model);
      expect([model.isFitted, model.nSamplesSeen, model.nFeaturesIn, model.nComponents]).toEqual([
        true,
        50,
        7,
        2,
      ]);
      expect(model.device).toBe(device);
      expectShape(model.components, 2, 7);
      expectLargestEntriesPositive(model.components);
    },
  );

  test("fit starts afresh, with other columns too", async () => {
    const model = await create().fit(binaryData(20, 4, 3));
    expect(stateOf(await model.fit(X))).toEqual(stateOf(await create().fit(X)));
  });

  test("partialFit goes on from a fit", async () => {
    const model = await (await create().fit(X)).partialFit(other);
    expect(model.nSamplesSeen).toBe(80);
    expect(stateOf(model).components).not.toEqual(stateOf(await create().fit(X)).components);
    expect(stateOf(model).components).not.toEqual(stateOf(await create().partialFit(other)).components);
  });

  test("the blocking methods give what the async ones give", async () => {
    const [blocking, model] = [create().fitSync(X), await create().fit(X)];
    expect(stateOf(blocking)).toEqual(stateOf(model));
    expect(stateOf(blocking.partialFitSync(other))).toEqual(stateOf(await model.partialFit(other)));
    expectClose(blocking.transformSync(X), await model.transform(X), 0);
    expectClose(blocking.inverseTransformSync(Z), await model.inverseTransform(Z), 0);
    expectClose(blocking.fitTransformSync(other), await model.fitTransform(other), 0);
  });

  test("fitTransform fits, and equals transform on the same rows", async () => {
    const model = create();
    expectClose(await model.fitTransform(X), await model.transform(X), 1e-10);
    expect(stateOf(model)).toEqual(stateOf(await create().fit(X)));
  });

  // LogisticPCA iterates to each row's posterior, and may stop elsewhere for a row on its own.
  const rowTolerance = kind === "logistic" ? 1e-5 : 1e-12;

  test("transformRow equals a row of transform, and fills `out`", async () => {
    const model = await create().fit(X);
    const expected = rowOf(await model.transform(other), 4);
    const row = toRows(other)[4];
    for (const input of [row, row.map(Boolean), rowOf(other, 4), Uint8Array.from(row)]) {
      expectClose(model.transformRow(input), expected, rowTolerance);
    }
    for (const out of [new Float64Array(5).subarray(3), new Float32Array(2)]) {
      expect(model.transformRow(row, out)).toBe(out);
      expectClose(out, expected, 1e-5);
    }
  });

  test("transformRow refuses a bad row or a short `out`", async () => {
    const model = await create().fit(X);
    await expectError(() => model.transformRow([1, 0, 1]), "ERR_INVALID_INPUT", { mentions: [3, 7] });
    await expectError(() => model.transformRow([1, 0, 1, 0, Infinity, 0, 1]), "ERR_INVALID_INPUT", {
      column: 4,
    });
    await expectError(() => model.transformRow(rowOf(X, 0), new Float64Array(1)), MISMATCH);
  });

  test("inverseTransform refuses scores of another width, or that are not finite", async () => {
    const model = await create().fit(X);
    await expectError(() => model.inverseTransform([[1, 2, 3]]), "ERR_INVALID_INPUT", { mentions: [3, 2] });
    await expectError(() => model.inverseTransform([Z[0], [Number.NaN, 1]]), "ERR_INVALID_INPUT", {
      row: 1,
      column: 0,
    });
  });

  test("the same input and thread count give the same bits, and other counts the same answer", async () => {
    const large = binaryData(3000, 12, 4);
    const fitWith = (threads) =>
      create({ threads, precision: "float64", ...(kind === "incremental" && { batchSize: 1500 }) }).fit(
        large,
      );
    const [single, first, second] = await Promise.all([1, 2, 2].map(fitWith));
    expect(stateOf(second)).toEqual(stateOf(first));
    expectClose(single.components, first.components, 1e-8);
  });

  test("featureNames are kept, and used in messages", async () => {
    const featureNames = ["ash", "birch", "cedar", "elm", "fir", "oak", "pine"];
    const model = await create({ featureNames }).fit(X);
    expect(model.featureNames).toEqual(featureNames);
    await expectError(() => model.transform(withCell(X, 3, 5, Infinity)), "ERR_INVALID_INPUT", {
      column: 5,
      mentions: ["oak"],
    });
    await expectError(() => model.fit(binaryData(20, 4, 3)), MISMATCH, { mentions: [7, 4] });
  });

  test.each(["dispose", Symbol.dispose ?? Symbol.for("nodejs.dispose")])(
    "after %p, calls fail with ERR_DISPOSED",
    async (dispose) => {
      const model = await create().fit(X);
      model[dispose]();
      model[dispose]();
      for (const read of reads) await expectError(() => read(model), "ERR_DISPOSED");
      for (const method of ["fit", "partialFit", "fitSync"])
        await expectError(() => model[method](X), "ERR_DISPOSED");
      expect([model.kind, typeof model.isFitted, typeof model.nSamplesSeen]).toEqual([
        kind,
        "boolean",
        "number",
      ]);
    },
  );

  test("calls that dispose overtakes either finish or fail with ERR_DISPOSED", async () => {
    const model = await create().fit(X);
    const calls = [model.transform(X), model.partialFit(other), model.fit(other)];
    model.dispose();
    const failures = (await Promise.allSettled(calls)).filter(({ status }) => status === "rejected");
    expect(failures.filter(({ reason }) => reason.code !== "ERR_DISPOSED")).toEqual([]);
    await expectError(() => model.components, "ERR_DISPOSED");
  });

  test("device auto keeps a small job on the CPU, and device cuda never falls back", async () => {
    expect((await create({ device: "auto" }).fit(X)).device).toBe("cpu");
    const absent = devices().cuda.available ? "cuda:99" : "cuda";
    await expectError(() => create({ device: absent }).fit(X), "ERR_DEVICE_UNAVAILABLE");
  });
});
