import { Readable } from "node:stream";
import { toRows } from "../../lib";
import { expectClose, expectError } from "../support/assertions";
import { batchesOf, binaryData, sliceRows, streamOf, withCell } from "../support/data";
import { estimators, linearEstimators, stateOf } from "../support/estimators";

const X = binaryData(70, 6, 1);
const batches = batchesOf(X, 10);

/** Yields every batch in the same buffer. */
function* refilled() {
  const buffer = sliceRows(X, 0, 10);
  for (const batch of batches) {
    buffer.data.set(batch.data);
    yield buffer;
  }
  buffer.data.fill(Number.NaN);
}

function detach({ buffer }) {
  const { port1 } = new MessageChannel();
  port1.postMessage(null, [buffer]);
  port1.close();
}

describe.each(estimators)("$name", ({ create }) => {
  test.each([
    ["an array of matrices", () => batches],
    ["an array of arrays of rows", () => batches.map(toRows)],
    ["an iterator of rows", () => toRows(X).values()],
    ["an async iterable of matrices", () => streamOf(batchesOf(X, 1, 33))],
    ["a Node object stream of rows", () => Readable.from(toRows(X))],
    ["rows and matrices mixed", () => streamOf([...toRows(batches[0]), ...batches.slice(1)])],
    ["a source that refills its buffer", refilled],
  ])("fit takes %s", async (_, open) => {
    const model = await create().fit(open());
    expect(stateOf(model)).toEqual(stateOf(await create().fit(streamOf([X]))));
    expect(model.nSamplesSeen).toBe(70);
    expectClose(model.components, (await create().fit(X)).components, 1e-9);
  });

  test("fit takes a function that opens the source, whatever its chunks", async () => {
    const model = await create().fit(() => streamOf(batches));
    expect(model.nSamplesSeen).toBe(70);
    expect(stateOf(await create().fit(() => toRows(X).values()))).toEqual(stateOf(model));
    expect(stateOf(create().fitSync(refilled))).toEqual(stateOf(model));
  });

  test("partialFit takes each item as one batch", async () => {
    const stepwise = create();
    for (const batch of batches) await stepwise.partialFit(batch);
    for (const model of [
      await create().partialFit(streamOf(batches)),
      await create().partialFit(refilled()),
      create().partialFitSync(refilled()),
    ]) {
      expect(model.nSamplesSeen).toBe(70);
      expectClose(model.components, stepwise.components, 1e-9);
    }
  });

  test("partialFit copies a matrix before it returns", async () => {
    const [model, expected] = [create(), create()];
    await Promise.all(Array.from(refilled(), (buffer) => model.partialFit(buffer)));
    for (const batch of batches) await expected.partialFit(batch);
    expect(stateOf(model)).toEqual(stateOf(expected));
  });

  test("copy: false gives the same result", async () => {
    const [inPlace, copying] = [create({ copy: false }), create()];
    expectClose(await inPlace.fitTransform(X), await copying.fitTransform(X), 1e-9);
    expectClose((await inPlace.partialFit(X)).components, (await copying.partialFit(X)).components, 1e-9);
  });

  test("a matrix that is detached while its fit waits in line is refused", async () => {
    const model = create();
    const input = sliceRows(X, 0);
    const [first, second] = [model.fit(batches[0]), model.fit(input)];
    detach(input.data);
    await expectError(() => second, "ERR_INVALID_INPUT");
    expect((await first).nSamplesSeen).toBe(10);
  });

  test("a matrix that shrinks while its fit waits in line is refused", async () => {
    const buffer = new ArrayBuffer(X.data.byteLength, { maxByteLength: X.data.byteLength });
    const model = create();
    const [first, second] = [model.fit(batches[0]), model.fit({ ...X, data: new Float64Array(buffer) })];
    buffer.resize(64);
    await expectError(() => second, "ERR_INVALID_INPUT");
    expect((await first).nSamplesSeen).toBe(10);
  });

  test.each(["fit", "partialFit"])(
    "%s passes on a source's own error and stays as it was",
    async (method) => {
      const model = await create().fit(X);
      const before = stateOf(model);
      const failure = new Error("The disk went away");
      async function* failing() {
        yield* batches;
        throw failure;
      }
      await expect(model[method](failing())).rejects.toBe(failure);
      expect(stateOf(model)).toEqual(before);
    },
  );

  test("fit counts a bad cell's row from the start of the stream, and closes the stream", async () => {
    const stream = Readable.from(batchesOf(withCell(binaryData(400, 6, 2), 43, 2, Infinity), 10));
    await expectError(() => create().fit(stream), "ERR_INVALID_INPUT", { row: 43, column: 2 });
    expect(stream.destroyed).toBe(true);
  });

  test("fit refuses an empty stream, and fitSync an async one", async () => {
    await expectError(() => create().fit(streamOf([])), "ERR_INVALID_INPUT");
    await expectError(() => create().fitSync(streamOf(batches)), "ERR_INVALID_INPUT");
  });
});

test.each([
  ...linearEstimators.map((estimator) => ({ ...estimator, method: "fit" })),
  ...estimators.map((estimator) => ({ ...estimator, method: "partialFit" })),
])("$name's $method pulls its source with back-pressure", async ({ create, kind, method }) => {
  // 2,000 items would be 1 GB: the first report of progress must come long before that.
  const item = binaryData(4096, 16, 3);
  const controller = new AbortController();
  let pulled = 0;
  function* plenty() {
    while (pulled++ < 2000) yield item;
  }
  const model = create(kind === "incremental" ? { batchSize: item.rows } : {});
  const onProgress = ({ done }) => done > 0 && controller.abort("enough");
  await expect(model[method](plenty(), { signal: controller.signal, onProgress })).rejects.toBe("enough");
  expect(pulled).toBeLessThan(500);
});

test("a list whose getter makes a call of its own is read as a plain one is", () => {
  const { create } = linearEstimators[0];
  const [rows, other] = [toRows(X), create().fitSync(X)];
  const lazy = Object.defineProperty([...rows], 10, {
    get: () => other.transformRow(Array(X.cols).fill(100)) && rows[10],
  });
  expect(stateOf(create().fitSync(lazy))).toEqual(stateOf(create().fitSync(rows)));
  expect(other.transformSync(lazy)).toEqual(other.transformSync(rows));
});
