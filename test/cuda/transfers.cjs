// What transfers.test.ts runs in child processes.
const { readFileSync } = require("node:fs");
const { once } = require("node:events");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");
const pca = require("../../dist");

const COUNTERS = { pinnedBytes: 3, hostWaits: 6, stagedBytes: 8, injected: 10, mappedBytes: 11 };
const counter = (name) =>
  Number(readFileSync(process.env.PCA_STAND_IN_COUNTERS).readBigInt64LE(8 * COUNTERS[name]));
const uploaded = () => counter("stagedBytes") + counter("mappedBytes");
/** The stand-in's bus is a memcpy too. */
const copied = () =>
  Number(readFileSync(process.env.PCA_TEST_COPIES).readBigInt64LE()) - counter("stagedBytes");

const bitsOfFloat = (value) => new Uint32Array(Float32Array.of(value).buffer)[0];
const halfOf = (value) => (value === 0 ? 0 : (bitsOfFloat(value) >>> 13) - ((127 - 15) << 10));
const tableOf = (convert) => Array.from({ length: 128 }, (_, value) => convert(value));
/** Each type's array, and what it holds for the values 0 to 127. Signed types get negative ones. */
const TYPES = {
  float64: [Float64Array, tableOf((value) => value)],
  float32: [Float32Array, tableOf((value) => value)],
  float16: [Uint16Array, tableOf(halfOf)],
  bfloat16: [Uint16Array, tableOf((value) => bitsOfFloat(value) >>> 16)],
  uint8: [Uint8Array, tableOf((value) => 2 * value)],
  int8: [Int8Array, tableOf((value) => value - 64)],
  uint16: [Uint16Array, tableOf((value) => 500 * value)],
  int16: [Int16Array, tableOf((value) => 500 * (value - 64))],
  uint32: [Uint32Array, tableOf((value) => 33_000_001 * value)],
  int32: [Int32Array, tableOf((value) => 33_000_001 * (value - 64))],
  uint64: [BigUint64Array, tableOf((value) => BigInt(value) << 57n)],
  int64: [BigInt64Array, tableOf((value) => BigInt(value - 64) << 50n)],
};

/** Two factors and noise. */
function sample(type, rows, cols, areBinary = false) {
  const [Type, values] = TYPES[type];
  const data = new Type(rows * cols);
  let state = 1;
  const draw = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647 - 0.5;
  };
  for (let row = 0; row < rows; row++) {
    const [a, b] = [60 * draw(), 36 * draw()];
    for (let j = 0; j < cols; j++) {
      const value = (j % 2 ? a : -a) + b * ((j % 3) - 1) + 28 * draw();
      data[row * cols + j] = areBinary ? Number(value > 120 * draw()) : values[64 + Math.round(value)];
    }
  }
  return { data, rows, cols, type };
}

const rowsOf = (X, first, count) => ({
  ...X,
  data: X.data.subarray(first * X.cols, (first + count) * X.cols),
  rows: count,
});

function* batchesOf(X, size) {
  for (let first = 0; first < X.rows; first += size) yield rowsOf(X, first, Math.min(size, X.rows - first));
}

const EM = { maxIter: 2, tol: 0 };
const OWN_OPTIONS = {
  IncrementalPCA: { batchSize: 4000 },
  LogisticPCA: { ...EM, method: "tipping" },
  ProbabilisticPCA: EM,
};
const create = (kind, options) =>
  new pca[kind]({ nComponents: 2, device: "cuda", ...OWN_OPTIONS[kind], ...options });

/** Relative to the largest expected value. */
function distance(found, expected) {
  const most = (values) => values.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
  return most(Float64Array.from(expected, (x, i) => x - found[i])) / most(expected);
}

const failureOf = (action) =>
  (async () => action())().then(
    () => null,
    ({ code, name, row, column }) => ({ code: typeof code === "string" ? code : name, row, column }),
  );

/** Holds this thread, so that nothing more is pushed, until the card has been sent more than `bytes`. */
function seesUploadBeyond(bytes) {
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let round = 0; round < 2000 && counter("stagedBytes") <= bytes; round++) Atomics.wait(never, 0, 0, 5);
  return counter("stagedBytes") > bytes;
}

const scenarios = {
  /** For each way to call PCA, in multiples of the input's bytes. */
  async traffic(type) {
    const X = sample(type, type === "uint8" ? 120_000 : 40_000, 32);
    const [model, inPlace] = [await create("PCA").fit(X), await create("PCA", { copy: false }).fit(X)];
    const calls = {
      fit: () => model.fit(X),
      fitSync: () => model.fitSync(X),
      "fit of a stream": () => model.fit(batchesOf(X, 3001)),
      "fitSync of a stream": () => model.fitSync(batchesOf(X, 3001)),
      "fit without copy": () => inPlace.fit(X),
      transform: () => model.transform(X),
      transformSync: () => model.transformSync(X),
      "transform without copy": () => inPlace.transform(X),
    };
    const counts = {};
    for (const [name, call] of Object.entries(calls)) {
      const before = [copied(), uploaded()];
      // Scores are copied once as well, on their way back.
      const scoreBytes = (await call()).data?.byteLength ?? 0;
      counts[name] = {
        copies: (copied() - before[0] - scoreBytes) / X.data.byteLength,
        uploads: (uploaded() - before[1]) / X.data.byteLength,
      };
    }
    return counts;
  },

  async everyType() {
    const outcomes = {};
    for (const type of Object.keys(TYPES)) {
      const X = sample(type, 2000, 24);
      // In double, so that the two can differ only in how they read the cells.
      const fit = (device) => create("PCA", { device, precision: "float64" }).fit(X);
      const [model, onCpu] = [await fit("cuda"), await fit("cpu")];
      const before = counter("stagedBytes");
      const scores = await model.transform(X);
      outcomes[type] = {
        uploads: (counter("stagedBytes") - before) / X.data.byteLength,
        components: distance(model.components.data, onCpu.components.data),
        scores: distance(scores.data, (await onCpu.transform(X)).data),
      };
    }
    return outcomes;
  },

  /** Each item needs a wider type than the rows that wait in the slice. */
  async wideningStream(kind, method) {
    const parts = ["uint8", "int8", "float16", "float64"].map((type) => sample(type, 701, 130));
    const asRows = (X) => Array.from(batchesOf(X, 1), ({ data }) => data);
    const items = [...parts, asRows(sample("float32", 90, 130)), asRows(parts[3]).map((row) => [...row])];
    const options = kind === "PCA" ? {} : { batchSize: 200 };
    const [model, onCpu] = [create(kind, options), create(kind, { ...options, device: "cpu" })];
    await model[method](items.values());
    await onCpu[method](items.values());
    return { rows: model.nSamplesSeen, distance: distance(model.components.data, onCpu.components.data) };
  },

  async fitTransform(kind, type, rows, cols, method = "fitTransform") {
    const X = sample(type, rows, cols, kind === "LogisticPCA");
    const model = await create(kind).fit(rowsOf(X, 0, 50));
    const before = uploaded();
    const scores = await model[method](X);
    const uploads = (uploaded() - before) / X.data.byteLength;
    return { uploads, distance: distance(scores.data, (await model.transform(X)).data) };
  },

  async selection(type, rows, cols, fraction) {
    const X = sample(type, rows, cols, true);
    if (fraction) X.data[X.data.length - 1] = fraction;
    const select = async (device) =>
      (await pca.LogisticPCA.selectComponents(X, { candidates: [1], maxIter: 1, device })).scores[0].logLoss;
    await create("PCA").fit(rowsOf(X, 0, 50));
    const before = [uploaded(), counter("stagedBytes")];
    const logLoss = await select("cuda");
    return {
      uploads: (uploaded() - before[0]) / X.data.byteLength,
      ofRows: (counter("stagedBytes") - before[1]) / X.data.byteLength,
      distance: Math.abs(logLoss - (await select("cpu"))),
    };
  },

  /** At each report of progress but the last, whether later rows were already on their way. */
  async overlap(method) {
    const X = sample("float64", 12_500, 40);
    const model = await create("IncrementalPCA").fit(rowsOf(X, 0, 50));
    const before = counter("stagedBytes");
    const isAhead = [];
    // On a slow machine a call would let the event loop in, and so this callback, before it wrote the next slice.
    performance.now = () => 0;
    const onProgress = ({ done }) => {
      if (done < X.rows - 1000) isAhead.push(seesUploadBeyond(before + done * X.cols * 8));
    };
    await model[method](method.startsWith("partialFit") ? batchesOf(X, 2500) : X, { onProgress });
    return isAhead;
  },

  /** The waits of a transform of so many blocks, each of four tiles. */
  async transformWaits(blockRows, lengths) {
    const X = sample("float64", blockRows * Math.max(...lengths), 128);
    const model = await create("PCA", { nComponents: 1 }).fit(rowsOf(X, 0, 50));
    const waits = [];
    for (const blocks of lengths) {
      const before = counter("hostWaits");
      await model.transform(rowsOf(X, 0, blocks * blockRows));
      waits.push(counter("hostWaits") - before);
    }
    return waits;
  },

  /** The waits of a read with a wide result, for each 32 MiB of it, and its distance from the CPU's. */
  async wideRead(kind, method, type) {
    const [rows, cols] = [100_000, 512];
    const few = sample(type, 500, cols);
    const model = await create(kind).fit(few);
    const X =
      method === "impute"
        ? { ...few, rows, data: new few.data.constructor(rows * cols) }
        : sample(type, rows, 2);
    if (method === "impute") {
      for (let at = 0; at < few.data.length; at += 7) few.data[at] = Number.NaN;
      for (let row = 0; row < rows; row += few.rows) X.data.set(few.data, row * cols);
    }
    const before = counter("hostWaits");
    const { data } = await model[method](X);
    const waits = (counter("hostWaits") - before) / (data.byteLength / 2 ** 25);
    const onCpu = await pca.load(await model.toBuffer(), { device: "cpu" });
    const sampled = (values) =>
      Float64Array.from({ length: rows }, (_, row) => values[row * cols + (row % cols)]);
    return { waits, distance: distance(sampled(data), sampled((await onCpu[method](X)).data)) };
  },

  async badCells(row, column) {
    const model = await create("IncrementalPCA").fit(sample("float64", 50, 24));
    const failures = [];
    for (const [type, bad] of [
      ["float32", Number.NaN],
      ["float16", 0x7c00],
    ]) {
      const X = sample(type, 6000, 24);
      X.data[row * X.cols + column] = bad;
      for (const method of ["transform", "transformSync", "fit", "fitTransformSync"])
        failures.push(await failureOf(() => model[method](X)));
      for (const method of ["partialFit", "partialFitSync"])
        failures.push(await failureOf(() => model[method](batchesOf(X, 500))));
    }
    const bytes = sample("uint8", 6000, 24, true);
    bytes.data[row * bytes.cols + column] = 2;
    failures.push(await failureOf(() => create("LogisticPCA").fit(bytes)));
    return failures;
  },

  /** After each kind of ending, the next job takes the same buffers. */
  async interruptions() {
    const X = sample("float32", 9000, 40);
    const model = await create("PCA").fit(X);
    const expected = (await model.transform(X)).data;
    const endings = {
      abort() {
        const controller = new AbortController();
        return model.transform(X, { signal: controller.signal, onProgress: () => controller.abort() });
      },
      dispose() {
        const other = create("PCA");
        return other.fitTransform(X, { onProgress: () => other.dispose() });
      },
      detach() {
        const data = X.data.slice();
        const onProgress = () => data.length > 0 && structuredClone(data.buffer, { transfer: [data.buffer] });
        return model.transform({ ...X, data }, { onProgress });
      },
      async "lost card"() {
        process.env.PCA_STAND_IN_FAIL = "cudaMemcpyAsync:3";
        await model.transform(X).finally(() => {
          process.env.PCA_STAND_IN_FAIL = "";
        });
      },
      async worker() {
        const worker = new Worker(__filename);
        await once(worker, "message");
        await worker.terminate();
      },
    };
    const outcomes = {};
    for (const [name, end] of Object.entries(endings)) {
      const failure = await failureOf(end);
      outcomes[name] = [failure?.code ?? null, distance((await model.transform(X)).data, expected)];
    }
    return outcomes;
  },

  async withoutPinnedMemory() {
    const X = sample("uint8", 5000, 40);
    const model = await create("PCA").fit(rowsOf(X, 0, 50));
    process.env.PCA_STAND_IN_FAIL = "cudaHostAlloc:1";
    const found = await model.transform(X);
    process.env.PCA_STAND_IN_FAIL = "";
    const wasRefused = counter("injected") === 1;
    return { wasRefused, distance: distance(found.data, (await model.transform(X)).data) };
  },

  /** A fit that needs most of the card, after a stream whose buffers took much of it. */
  async afterLargeStream() {
    const batch = sample("float64", 5500, 8);
    const streamed = create("IncrementalPCA", { threads: 1 }).partialFitSync([batch, batch]);
    const large = create("PCA", { threads: 1, solver: "randomized" }).fitSync(sample("float64", 16_000, 8));
    return [streamed.nSamplesSeen, large.nSamplesSeen];
  },

  /** The most pinned bytes while so many streams are open, each of which would like two blocks. */
  async manyStreams(count) {
    const X = sample("float64", 20, 8);
    let [waiting, most] = [0, 0];
    let openGate;
    const gate = new Promise((resolve) => {
      openGate = resolve;
    });
    async function* source() {
      yield X;
      most = Math.max(most, counter("pinnedBytes"));
      if (++waiting === count) openGate();
      await gate;
    }
    const models = await Promise.all(Array.from({ length: count }, () => create("PCA").fit(source())));
    return { most, results: new Set(models.map(({ components }) => String(components.data))).size };
  },
};

if (isMainThread) {
  scenarios[process.argv[2]](...JSON.parse(process.argv[3])).then((result) =>
    console.log(JSON.stringify(result)),
  );
} else {
  const X = sample("float32", 2000, 40);
  const endless = (function* () {
    for (;;) yield X;
  })();
  create("PCA").fit(endless, { onProgress: () => parentPort.postMessage("busy") });
}
