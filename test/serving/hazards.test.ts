import { expectSurvival } from "./child";

describe("the caller's input", () => {
  test.each([
    ["transfer", "matrix"],
    ["detach", "matrix"],
    ["shrink", "matrix"],
    ["grow", "matrix"],
    ["transfer", "rows"],
    ["shrink", "rows"],
  ])("a %s under a %s mid-call gives the right result or ERR_INVALID_INPUT", (...args) =>
    expectSurvival("input", "changedBuffer", { args }),
  );

  test.each([
    ["may be transferred as soon as partialFit returns", "transferRightAfterCall"],
    ["may be a slow source that refills one buffer", "slowSourceThatRefills"],
    ["a source or onProgress that throws leaves the model as it was", "failingCallerCode"],
    ["a stream may fail while its update waits", "streamThatFailsInTheQueue"],
    ["a hundred un-awaited partialFit calls equal awaited ones", "hundredUnawaitedUpdates"],
  ])("%s", (_, name) => expectSurvival("input", name));
});

describe("in the middle of a fit", () => {
  test.each([
    ["spawnSync and fork", "childProcesses"],
    ["several worker threads", "severalWorkers"],
    ["worker.terminate()", "terminatedWorkers"],
    ["worker.terminate() inside LAPACK", "terminatedInLapack"],
    ["dispose()", "disposeMidFit"],
    ["garbage collection", "collectedMidFit"],
  ])("%s", (_, name) => expectSurvival("lifetime", name));

  test.each(["background", "iterating", "blocking", "decomposing"])("process.exit(), when %s", (job) =>
    expectSurvival("lifetime", "exitMidFit", { args: [job], status: 7 }),
  );

  test("process.exit() with busy workers", () =>
    expectSurvival("lifetime", "exitWithBusyWorkers", { status: 7 }));
});

describe("the rest of the server", () => {
  test.each([
    ["has fs, timers and the old models during eight fits", "eightFits"],
    ["can abort within a batch", "abortWithinABatch"],
    ["can abort inside LAPACK, and fit again", "abortInLapack"],
    ["runs while a large batch or model is copied", "largeCopiesYield"],
  ])("%s", (_, name) => expectSurvival("sharing", name));
});

describe("memory", () => {
  test.each(["partialFit", "partialFitSync"])("stays flat over undisposed models from %s", (method) =>
    expectSurvival("memory", "undisposedModels", { args: [method] }),
  );

  test.each([
    ["held by models is known to V8", "collectorSeesModels"],
    ["stays flat over a long stream", "longStream"],
  ])("%s", (_, name) => expectSurvival("memory", name));
});

describe("a container's memory limit", () => {
  test.each([
    ["refuses a job at once", "containerLimit"],
    ["holds across a burst of updates", "burstPastTheLimit"],
    ["refuses a stream that outgrows it", "endlessStreamThatMustBeHeld"],
  ])("%s", (_, name) => expectSurvival("container", name));

  test.each(["wide PCA", "PCA by SVD", "PCA by Gram matrix", "IncrementalPCA", "LogisticPCA"])(
    "holds for the largest %s that is allowed",
    (job) => expectSurvival("container", "largestJobAllowed", { args: [job] }),
  );
});
