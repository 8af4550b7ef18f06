import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import { toRows } from "../../lib";
import { read } from "../../lib/tools/io";
import { scratchFolder } from "../io/support";
import { toCsr } from "../sparse/support";
import { expectClose, expectError, expectShape } from "../support/assertions";
import { batchesOf, binaryData, factorData, rowOf, sliceRows, streamOf, withCell } from "../support/data";
import { estimators, newPca } from "../support/estimators";
import { gatedSource } from "../support/gate";
import { listOf } from "./support";

const { save } = scratchFolder();
const X = binaryData(60, 7, 1);
const batches = batchesOf(X, 20);
const fitted = (options = {}) => newPca({ nComponents: 2, ...options }).fit(X);
const cellsOf = (matrices) => matrices.flatMap(({ data }) => [...data]);

async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

/** An endless source that counts what was taken from it. */
function counted() {
  const state = { pulled: 0, closed: false };
  state.source = (async function* () {
    try {
      for (;;) yield batches[state.pulled++ % 3];
    } finally {
      state.closed = true;
    }
  })();
  return state;
}

test.each(estimators)("$name gives one matrix for each item, with its labels", async ({ create, kind }) => {
  const rows = kind === "logistic" ? X : factorData(60, 7, 1);
  const model = await create().fit(rows);
  const labels = { id: listOf(20, String) };
  const [first, last] = [sliceRows(rows, 0, 20), sliceRows(rows, 21)];
  const items = [{ ...first, labels }, [...rowOf(rows, 20)], sliceRows(rows, 0, 0), toCsr(last)];
  const progress = [];
  const scores = await collect(
    model.transformStream(streamOf(items), { onProgress: (each) => progress.push(each) }),
  );
  for (const [i, count] of [20, 1, 0, 39].entries()) expectShape(scores[i], count, 2);
  expect(scores.map((each) => each.labels)).toEqual([labels, undefined, undefined, undefined]);
  expectClose(cellsOf(scores), (await model.transform(rows)).data, kind === "logistic" ? 1e-5 : 1e-9);
  const done = progress.map((each) => each.done);
  expect(done).toEqual([...done].sort((a, b) => a - b));
  expect(progress.at(-1)).toEqual({ done: 60, unit: "rows" });
});

test("it takes every kind of source, and aligns and normalizes", async () => {
  const model = await (await fitted({ normalize: true })).alignTo(
    await newPca({ nComponents: 2, normalize: true }).fit(batches[0]),
  );
  const { data } = await model.transform(X);
  for (const source of [X, toRows(X), toCsr(X), batches, () => streamOf(batches), Readable.from(batches)]) {
    expectClose(cellsOf(await collect(model.transformStream(source))), data, 1e-12);
  }
  expect(await collect(model.transformStream(streamOf([])))).toEqual([]);
});

test("a source may refill its buffer", async () => {
  const [model, buffer] = [await fitted(), sliceRows(X, 0, 20)];
  function* refilling() {
    for (const batch of batches) {
      buffer.data.set(batch.data);
      yield buffer;
    }
  }
  expectClose(
    cellsOf(await collect(model.transformStream(refilling()))),
    (await model.transform(X)).data,
    1e-12,
  );
});

test("each id of a file comes beside its scores, whatever the order of its columns", async () => {
  const rows = factorData(50_000, 7, 1);
  const whole = toRows(rows).map((row) => row.map((x) => Math.round(10 * x)));
  const lines = whole.map((row, i) => `doc-${i},${[...row].reverse()}`);
  const model = await newPca({ nComponents: 2, featureNames: [..."abcdefg"] }).fit(whole.slice(0, 100));
  const scores = await collect(
    model.transformStream(read(save(`id,g,f,e,d,c,b,a\n${lines.join("\n")}\n`, "rows.csv"))),
  );
  expect(scores.length).toBeGreaterThan(1);
  expect(scores.map(({ labels }) => labels.id.length)).toEqual(scores.map((each) => each.rows));
  expect(scores.flatMap(({ labels }) => labels.id).join()).toBe(listOf(rows.rows, (i) => `doc-${i}`).join());
  expectClose(cellsOf(scores), (await model.transform(whole)).data, 1e-9);
});

test("it is a stage of a pipeline", async () => {
  const [model, scores] = [await fitted(), []];
  const write = (item, _, done) => done(void scores.push(item));
  await pipeline(
    Readable.from(batches),
    (rows) => model.transformStream(rows),
    new Writable({ objectMode: true, write }),
  );
  expectClose(cellsOf(scores), (await model.transform(X)).data, 1e-12);
});

test("it reads little ahead of its consumer, and break closes the source", async () => {
  const state = counted();
  for await (const _ of (await fitted()).transformStream(state.source)) {
    await delay(50);
    break;
  }
  expect(state.pulled).toBeLessThanOrEqual(3);
  expect(state.closed).toBe(true);
});

test("it does not wait for the next item to give this one's scores", async () => {
  const gate = gatedSource([batches[0]], [batches[1]]);
  const rows = [];
  for await (const scores of (await fitted()).transformStream(gate.source)) {
    rows.push(scores.rows);
    gate.open();
  }
  expect(rows).toEqual([20, 20]);
});

test("the model of the call serves the whole stream", async () => {
  const model = await fitted();
  const expected = await model.transform(X);
  const [stream, scores] = [model.transformStream(batches), []];
  await model.fit(binaryData(30, 7, 2));
  for await (const each of stream) {
    scores.push(each);
    await model.fit(binaryData(30, 4, scores.length));
  }
  expectClose(cellsOf(scores), expected.data, 1e-12);
});

test("a bad cell is given by its row in the stream, after the items before it", async () => {
  const [model, gate, scores] = [
    await fitted(),
    gatedSource([...batches, withCell(X, 5, 3, Infinity)], [X]),
    [],
  ];
  gate.open();
  const consume = async () => {
    for await (const each of model.transformStream(gate.source)) scores.push(each);
  };
  await expectError(consume, "ERR_INVALID_INPUT", { row: 65, column: 3, mentions: [65] });
  expect([scores.length, gate.closed]).toEqual([3, true]);
});

test("a source's own error comes through, and a missing model or bad call is refused", async () => {
  const [model, failure] = [await fitted(), new Error("disk")];
  async function* failing() {
    yield X;
    throw failure;
  }
  await expect(collect(model.transformStream(failing()))).rejects.toBe(failure);
  await expectError(() => collect(newPca().transformStream(batches)), "ERR_NOT_FITTED");
  await expectError(() => collect(model.transformStream(batches, { signal: 1 })), "ERR_INVALID_OPTION");
  await expectError(() => collect(model.transformStream("rows.csv")), "ERR_INVALID_INPUT");
});

describe.each([
  ["an abort", (_, controller) => controller.abort({ code: "STOP" }), "STOP"],
  ["dispose", (model) => model.dispose(), "ERR_DISPOSED"],
])("%s", (_, stop, code) => {
  test("ends the stream and closes the source", async () => {
    const [model, controller, state] = [await fitted(), new AbortController(), counted()];
    const consume = async () => {
      for await (const _ of model.transformStream(state.source, { signal: controller.signal }))
        stop(model, controller);
    };
    await expect(consume()).rejects.toMatchObject({ code });
    await delay(0);
    expect(state.closed).toBe(true);
  });

  test("does not wait for a source that has stalled", async () => {
    const [model, controller, gate] = [await fitted(), new AbortController(), gatedSource([X], [X])];
    const consuming = collect(model.transformStream(gate.source, { signal: controller.signal }));
    await gate.reached;
    stop(model, controller);
    await expect(consuming).rejects.toMatchObject({ code });
    gate.open();
    await delay(0);
    expect(gate.closed).toBe(true);
  }, 10_000);
});
