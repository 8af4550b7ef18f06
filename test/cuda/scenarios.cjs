// What the CUDA tests run in child processes. See child.ts.
const { readFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA, devices } = require("../../dist");
const { pretendRates } = require("./known-rates.cjs");

const estimators = { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA };
const warnings = [];
process.on("warning", ({ message }) => warnings.push(message));

/** A kind that is LogisticPCA on a sparse table with gaps. */
const SPARSE = "sparse LogisticPCA";
estimators[SPARSE] = LogisticPCA;
const isLogistic = (kind) => estimators[kind] === LogisticPCA;

function someCells({ data, rows, cols }) {
  const kept = [...data.keys()].filter((at) => at % 7 < 3);
  const [row, col] = [kept.map((at) => Math.floor(at / cols)), kept.map((at) => at % cols)];
  return { format: "coo", data: kept.map((at) => data[at]), row, col, rows, cols, absent: "missing" };
}

/** Three factors and noise; for LogisticPCA, their signs. */
function sample(kind, rows, cols, seed = 1) {
  let state = seed;
  const draw = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647 - 0.5;
  };
  const data = new Float64Array(rows * cols);
  for (let row = 0; row < rows; row++) {
    const [a, b, c] = [4 * draw(), 3 * draw(), 2 * draw()];
    for (let j = 0; j < cols; j++) {
      const value = a * (j % 2 ? 1 : -1) + b * ((j % 3) - 1) + c * (j % 5 ? 0.5 : -2) + 2 * draw();
      data[row * cols + j] = isLogistic(kind) ? Number(value > 0) : value;
    }
  }
  return kind === SPARSE ? someCells({ data, rows, cols }) : { data, rows, cols };
}

function create(kind, options) {
  const own = isLogistic(kind) ? { maxIter: 2, tol: 0 } : {};
  return new estimators[kind]({ nComponents: 3, device: "cuda", ...own, ...options });
}

/** The stand-in's Counters. */
function counters() {
  const bytes = readFileSync(process.env.PCA_STAND_IN_COUNTERS);
  const names =
    "deviceAllocations deviceBytes pinnedAllocations pinnedBytes streamsCreated handles hostWaits launches stagedBytes solverCalls injected";
  return Object.fromEntries(names.split(" ").map((name, i) => [name, Number(bytes.readBigInt64LE(8 * i))]));
}

async function countDuring(action) {
  const before = counters();
  await action();
  return Object.fromEntries(Object.entries(counters()).map(([name, value]) => [name, value - before[name]]));
}

function held() {
  const { deviceBytes, pinnedBytes, handles } = counters();
  return { deviceBytes, pinnedBytes, handles };
}

/** Sessions are closed in the background. This gives up after some seconds. */
async function heldOnceFreed() {
  for (let round = 0; round < 5000 && Object.values(held()).some(Boolean); round++) await sleep(1);
  return held();
}

const failureOf = (promise) =>
  promise.then(
    () => undefined,
    ({ code, message }) => ({ code, message }),
  );
const bitsOf = (model) => `${model.nSamplesSeen} ${model.components.data}`;
const distance = (a, b) =>
  a.components.data.reduce((most, x, i) => Math.max(most, Math.abs(x - b.components.data[i])), 0);

async function autoDevice(rows, cols, { stream = false, threads = 1 } = {}) {
  const X = sample("PCA", rows, cols);
  return (await create("PCA", { device: "auto", threads }).fit(stream ? [X].values() : X)).device;
}

const scenarios = {
  ...require("./auto-scenarios.cjs")({ counters, create, distance, held, heldOnceFreed, sample }),

  /** What `device`, "auto" and devices() make of this machine. */
  async choice(device = "cuda") {
    pretendRates();
    const failure = await failureOf(create("PCA", { device }).fit(sample("PCA", 50, 8)));
    const auto = [await autoDevice(20, 200, { stream: true }), await autoDevice(20, 200, { stream: true })];
    await sleep(0);
    return { failure, auto, warnings, ...devices().cuda };
  },

  async librariesLoaded() {
    const isLoaded = () => readFileSync("/proc/self/maps", "utf8").includes("pca_stand_in");
    await autoDevice(50, 8);
    const afterSmallJob = isLoaded();
    devices();
    return [afterSmallJob, isLoaded()];
  },

  async loadedSolvers() {
    devices();
    return [...new Set(readFileSync("/proc/self/maps", "utf8").match(/\/.*libcusolver.*/g))];
  },

  /** Where "auto" runs a read whose results are far wider than its rows. */
  async autoWideRead(rates) {
    pretendRates(rates);
    const model = await create("PCA", { device: "auto", nComponents: 50, threads: 1 }).fit(
      sample("PCA", 60, 2000),
    );
    devices({ timeCard: true });
    const scores = sample("PCA", 12_000, 50);
    const { launches } = await countDuring(() => model.inverseTransform(scores));
    // Opening and timing the card launches kernels too, so the second read tells.
    const again = await countDuring(() => model.inverseTransform(scores));
    return launches > 0 && again.launches > 0 ? "cuda" : "cpu";
  },

  async againstCpu(kind, rows, cols, options) {
    const X = sample(kind, rows, cols);
    const [onCard, onCpu] = [create(kind, options), create(kind, { ...options, device: "cpu" })];
    await Promise.all([onCard.fit(X), onCpu.fit(X)]);
    return { device: onCard.device, distance: distance(onCard, onCpu) };
  },

  async concurrent(count) {
    const train = (index) =>
      create("IncrementalPCA", { device: `cuda:${index % 2}` }).fit(sample("PCA", 900, 24));
    const models = await Promise.all(Array.from({ length: count }, (_, index) => train(index)));
    return new Set(models.map(bitsOf)).size;
  },

  /** The counts of a fit of each length, after one that warms the session up. */
  async loopCosts(kind, lengths, options = {}) {
    const { batchSize = 819 } = options;
    const train = (steps) =>
      isLogistic(kind) || kind === "ProbabilisticPCA"
        ? create(kind, { maxIter: steps, tol: 0, ...options }).fit(sample(kind, 400, 40))
        : create(kind, kind === "PCA" ? options : { batchSize, ...options }).fit(
            sample(kind, batchSize * steps, 40),
          );
    const kept = [await train(Math.max(...lengths))];
    const costs = [];
    for (const steps of lengths) costs.push(await countDuring(async () => kept.push(await train(steps))));
    return costs;
  },

  async lifetime(ending) {
    const X = sample("PCA", 900, 24);
    let model = await create("IncrementalPCA").partialFit(X);
    await model.partialFit(X);
    const later = await countDuring(() => model.partialFit(X));
    const before = held();
    if (ending === "collection") model = undefined;
    else {
      const pending =
        ending === "dispose while busy"
          ? failureOf(model.partialFit([X, X, X], { onProgress: () => model.dispose() }))
          : model.dispose();
      await pending;
    }
    for (let round = 0; ending === "collection" && held().handles > 0 && round < 50; round++) {
      global.gc();
      await sleep(10);
    }
    return { later, before, after: await heldOnceFreed() };
  },

  /** Fails the update at one call after another, until it no longer reaches the failure. */
  async failures(kind, what, stride) {
    const [first, second] = [sample(kind, 300, 12, 1), sample(kind, 700, 12, 2)];
    const update = (model) => (isLogistic(kind) ? model.fit(second) : model.partialFit(second));
    const options = kind === "IncrementalPCA" ? { solver: "svd" } : {};
    const reference = await update(await create(kind, options).fit(first));
    const expected = bitsOf(reference);
    reference.dispose();
    await heldOnceFreed();
    const outcomes = {};
    for (let call = 1, reached = true; reached; call += stride) {
      const model = await create(kind, options).fit(first);
      const before = bitsOf(model);
      process.env.PCA_STAND_IN_FAIL = `${what}:${call}`;
      let failure;
      reached = (await countDuring(async () => (failure = await failureOf(update(model))))).injected > 0;
      process.env.PCA_STAND_IN_FAIL = "";
      const isIntact = !failure || bitsOf(model) === before;
      if (failure) await update(model);
      const outcome =
        isIntact && bitsOf(model) === expected ? (failure?.code ?? "finished") : `damaged at ${call}`;
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
      model.dispose();
      await heldOnceFreed();
    }
    return { outcomes, held: held() };
  },

  async tooLarge() {
    const model = await create("IncrementalPCA").partialFit(sample("PCA", 100, 40));
    const before = bitsOf(model);
    const failure = await failureOf(model.partialFit(sample("PCA", 30_000, 40)));
    const isIntact = bitsOf(model) === before;
    return { failure, isIntact, rows: (await model.partialFit(sample("PCA", 100, 40))).nSamplesSeen };
  },

  async lostCard() {
    pretendRates();
    const X = sample("PCA", 20, 200);
    const model = await create("PCA", { device: "auto", threads: 1 }).partialFit([X].values());
    const places = [model.device];
    process.env.PCA_STAND_IN_FAIL = "launch:1";
    for (let round = 0; round < 2; round++) places.push((await model.partialFit([X].values())).device);
    await sleep(0);
    return { places, rows: model.nSamplesSeen, warnings };
  },

  async exitWhileBusy() {
    await create("LogisticPCA", { maxIter: 1000 }).fit(sample("LogisticPCA", 2000, 40), {
      onProgress: () =>
        setImmediate(() => {
          console.log(JSON.stringify("exited"));
          process.exit(0);
        }),
    });
  },

  ...require("./numerics-scenarios.cjs")({ countDuring, distance }),
};

scenarios[process.argv[2]](...JSON.parse(process.argv[3])).then((result) =>
  console.log(JSON.stringify(result)),
);
