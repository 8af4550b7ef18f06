const assert = require("node:assert/strict");
const { constants } = require("node:perf_hooks");
const { setTimeout: sleep } = require("node:timers/promises");
const { PCA } = require("../../../dist");
const { makers, matrix, MB, peak } = require("./support.cjs");

async function expectFlat(warmUp, work, mostMegabytes) {
  await warmUp();
  const before = peak();
  await work();
  assert.ok(peak() - before < mostMegabytes * MB, `It grew by ${(peak() - before) / MB} MB.`);
}

/** Each model is 1 MB that V8 cannot see, and nothing disposes of them or calls the collector. */
exports.undisposedModels = async (method) => {
  const row = matrix(1, 360);
  const fits = async (count) => {
    for (let i = 0; i < count; i++)
      await new PCA({ device: "cpu", nComponents: 360, solver: "covariance" })[method](row);
  };
  await expectFlat(
    () => fits(100),
    () => fits(500),
    150,
  );
};

/** The JavaScript is the same for small models and large, so only their native size can prompt a collection. */
exports.collectorSeesModels = async () => {
  let collections = 0;
  new PerformanceObserver((list) => {
    const isFull = ({ detail }) => detail.kind !== constants.NODE_PERFORMANCE_GC_MINOR;
    collections += list.getEntries().filter(isFull).length;
  }).observe({ type: "gc" });
  const kept = [];
  async function collectionsOver(cols) {
    gc();
    await sleep(20);
    collections = 0;
    for (let i = 0; i < 16; i++) {
      kept.push(await new PCA({ device: "cpu", solver: "covariance" }).partialFit(matrix(1, cols)));
    }
    await sleep(20);
    return collections;
  }
  assert.equal(await collectionsOver(10), 0);
  assert.ok((await collectionsOver(1200)) > 0);
};

exports.longStream = async () => {
  const batch = matrix(10_000, 8);
  for (const make of makers.slice(0, 2)) {
    const stream = (batches) =>
      make({ ...(make === makers[1] && { batchSize: 10_000 }) }).fit(Array(batches).fill(batch).values());
    await expectFlat(
      () => stream(50),
      () => stream(500),
      40,
    );
  }
};

/** The weights of each are 3 MB or more, and every call is too large to run on the calling thread. */
exports.pendingReads = async () => {
  const X = matrix(300, 1536);
  const models = [
    PCA.from({
      components: matrix(256, 1536),
      mean: new Float64Array(1536),
      explainedVariance: new Float64Array(256).fill(1),
      device: "cpu",
    }),
    await makers[2]({ nComponents: 16, maxIter: 1 }).fit(X),
  ];
  for (const [model, rows] of [
    [models[0], matrix(8, 1536)],
    [models[1], matrix(1, 1536)],
  ]) {
    const reads = (count) => Promise.all(Array.from({ length: count }, () => model.transform(rows)));
    await expectFlat(
      () => reads(4),
      () => reads(500),
      60,
    );
  }
};

/** Each is one call, on a batch that is too large to be kept for the next. */
const updates = {
  matrix: (model, X) => model.partialFit(X),
  source: (model, X) => model.partialFit([X]),
  "failing matrix": (model, X) => {
    X.data[X.data.length - 1] = Number.NaN;
    return assert.rejects(model.partialFit(X), { code: "ERR_INVALID_INPUT" });
  },
  "failing source": (model, X) =>
    assert.rejects(model.partialFit([X, matrix(1, 1)]), { code: "ERR_INVALID_INPUT" }),
  "aborted matrix": (model, X) => assert.rejects(model.partialFit(X, { signal: AbortSignal.abort() })),
  "sparse matrix": (model, X) => model.partialFit(X),
};

function sparseOf({ data, rows, cols }) {
  const indptr = Int32Array.from({ length: rows + 1 }, (_, row) => row * cols);
  return {
    format: "csr",
    indptr,
    indices: new Int32Array(data.length).map((_, at) => at % cols),
    data,
    rows,
    cols,
  };
}

exports.repeatedPartialFit = async (kind) => {
  const dense = matrix(100, 50_000);
  const X = kind === "sparse matrix" ? sparseOf(dense) : dense;
  const model = makers[1]({ batchSize: undefined });
  await makers[1]().partialFit(matrix(50, 50));
  // Apart from the peak, which could be flat by the luck of a collection.
  const buffers = () => process.memoryUsage().arrayBuffers;
  const [peakBefore, buffersBefore] = [peak(), buffers()];
  for (let call = 0; call < 5; call++) {
    await updates[kind](model, X);
    // A job that was stopped may still be closing.
    for (let tries = 0; buffers() - buffersBefore > dense.data.byteLength / 2; await sleep(5))
      assert.ok(kind === "failing source" && ++tries < 1000, "A copy outlived its call.");
  }
  const batches = (peak() - peakBefore) / (dense.data.byteLength + (X.indices?.byteLength ?? 0));
  if (kind !== "sparse matrix") assert.ok(batches <= 3.5, `The peak was ${batches} batches.`);
};
