// A call that fails says so, and holds on to no native model.
import { setTimeout as delay } from "node:timers/promises";
import { LogisticPCA, logisticPcaSync, pcaSync } from "../../lib";
import { addon } from "../../lib/native/addon";
import { expectError } from "../support/assertions";
import { batchesOf, binaryData } from "../support/data";
import { estimators } from "../support/estimators";

const X = binaryData(60, 6, 1);
const failure = new Error("from the test");

afterEach(() => jest.restoreAllMocks());

/** Follows the native models that jobs finish with. `onFinish` runs just before the caller sees each one. */
function watchModels(onFinish = () => {}) {
  const made = [];
  const released = new Set();
  const note = (outcome) => {
    const model = outcome?.value;
    if (!model) return outcome;
    made.push(model);
    const release = model.release.bind(model);
    Object.defineProperty(model, "release", { value: () => released.add(model) && release() });
    onFinish();
    return outcome;
  };
  const { Job } = addon();
  jest.spyOn(addon(), "Job").mockImplementation((settings, models) => {
    const job = new Job(settings, models);
    const finish = job.finish.bind(job);
    return Object.defineProperty(job, "finish", {
      value: (callback) => note(finish(callback && ((outcome) => callback(note(outcome))))),
    });
  });
  return () => ({ made: made.length, released: released.size });
}

describe.each(estimators)("$name", ({ create }) => {
  test("fitSync refuses an iterable whose iterator is async", async () => {
    const source = {
      async *[Symbol.iterator]() {
        yield* batchesOf(X, 10);
      },
    };
    const model = create();
    for (const fit of [() => model.fitSync(source), () => model.partialFitSync(source)]) {
      await expectError(fit, "ERR_INVALID_INPUT", { mentions: ["async source"] });
    }
    expect(model.isFitted).toBe(false);
    expect((await model.fit(source)).nSamplesSeen).toBe(60);
  });

  test("releases the model of a fitTransform whose transform fails", async () => {
    const counts = watchModels();
    jest.spyOn(addon(), "prepareResult").mockImplementation(() => {
      throw failure;
    });
    const model = create();
    await expect(model.fitTransform(X)).rejects.toBe(failure);
    expect(() => model.fitTransformSync(X)).toThrow(failure);
    expect([model.isFitted, counts()]).toEqual([false, { made: 2, released: 2 }]);
  });

  test("releases a model that is finished just as its fit is aborted", async () => {
    const controller = new AbortController();
    const counts = watchModels(() => controller.abort(failure));
    await expect(create().fit(X, { signal: controller.signal })).rejects.toBe(failure);
    expect(counts()).toEqual({ made: 1, released: 1 });
  });
});

test("the functions and selectComponents keep no model", async () => {
  const counts = watchModels();
  pcaSync(X);
  logisticPcaSync(X, { nComponents: 2, nIter: 2 });
  await LogisticPCA.selectComponents(X, { candidates: [1], maxIter: 2 });
  expect(counts()).toEqual({ made: 3, released: 3 });
});

test("selectComponents rejects when an async onProgress does", async () => {
  const onProgress = jest.fn().mockRejectedValue(failure);
  await expect(LogisticPCA.selectComponents(X, { candidates: [1, 2] }, { onProgress })).rejects.toBe(failure);
  await delay(20);
  expect(onProgress.mock.calls).toEqual([[{ done: 0, total: 10, unit: "iterations" }]]);
});
