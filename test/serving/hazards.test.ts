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

  test.each(["matrix", "source", "failing matrix", "failing source", "aborted matrix", "sparse matrix"])(
    "stays flat over partialFit calls on a large %s",
    (kind) => expectSurvival("memory", "repeatedPartialFit", { args: [kind] }),
  );

  test.each([
    ["held by models is known to V8", "collectorSeesModels"],
    ["stays flat over a long stream", "longStream"],
    ["stays flat under hundreds of pending reads", "pendingReads"],
  ])("%s", (_, name) => expectSurvival("memory", name));
});

describe("a container's memory limit", () => {
  test.each([
    ["refuses a job at once", "containerLimit"],
    ["holds across a burst of updates", "burstPastTheLimit"],
    ["holds for fits that start together", "concurrentFits"],
    ["refuses a stream that outgrows it", "endlessStreamThatMustBeHeld"],
  ])("%s", (_, name) => expectSurvival("container", name));

  test.each([
    "wide PCA",
    "PCA by SVD",
    "PCA by Gram matrix",
    "IncrementalPCA",
    "LogisticPCA",
    "LogisticPCA by bayes",
    "ProbabilisticPCA",
  ])("holds for the largest %s that is allowed", (job) =>
    expectSurvival("container", "largestJobAllowed", { args: [job] }),
  );
});

describe("the memory that is free", () => {
  const MB = 1 << 20;
  const v2 = { "/proc/self/cgroup": "0::/slice/job" };
  const v1 = { "/proc/self/cgroup": "5:cpu:/other\n4:memory:/slice/job\n0::/" };
  const v2Group = (folder, limit, held) => ({
    [`${folder}memory.max`]: limit * MB || "max",
    [`${folder}memory.stat`]: `anon ${(held - 1) * MB}\nfile ${500 * MB}\nshmem ${MB}`,
  });
  const v1Group = (folder, limit, held, inherited = limit) => {
    const bytes = (megabytes) => megabytes * MB || "9223372036854771712";
    return {
      [`memory/${folder}memory.limit_in_bytes`]: bytes(limit),
      [`memory/${folder}memory.stat`]: `rss 4096\nshmem 4096\nhierarchical_memory_limit ${bytes(inherited)}
total_cache ${500 * MB}\ntotal_rss ${(held - 1) * MB}\ntotal_shmem ${MB}`,
    };
  };

  test.each([
    ["a v2 container", 90, { "/proc/self/cgroup": "0::/", ...v2Group("", 100, 10) }],
    ["a v2 ancestor", 60, { ...v2, ...v2Group("slice/job/", 0, 10), ...v2Group("slice/", 900, 840) }],
    [
      "a fuller v2 ancestor",
      30,
      { ...v2, ...v2Group("slice/job/", 100, 10), ...v2Group("slice/", 900, 870) },
    ],
    ["a v2 throttle", 180, { ...v2, ...v2Group("slice/job/", 0, 10), "slice/job/memory.high": MB }],
    ["a v1 ancestor", 60, { ...v1, ...v1Group("slice/job/", 0, 10, 900), ...v1Group("slice/", 900, 840) }],
    ["a v1 group that is mounted as the root", 90, { ...v1, ...v1Group("", 100, 10) }],
    ["a v1 ancestor that is hidden", 90, { ...v1, ...v1Group("", 0, 10, 100) }],
    [
      "a v1 soft limit",
      180,
      { ...v1, ...v1Group("slice/job/", 0, 10), "memory/slice/job/memory.soft_limit_in_bytes": MB },
    ],
  ])("under %s is %i MB", (_, megabytes, files) =>
    expectSurvival("container", "freeUnder", { args: [JSON.stringify(files), megabytes] }),
  );
});

describe("jobs that do not fit in memory together", () => {
  test.each([
    ["take turns, while small ones go on and one that could never fit is refused", "takeTurns"],
    ["are not charged twice for what they hold", "heldMemoryCountsOnce"],
    ["are judged by the memory that is free when their turn comes", "memoryTakenMeanwhile"],
    ["wait for a slow source, and for its model to be freed", "memoryFreedSoonAfter"],
    ["can be aborted or disposed of as they wait, on few threads", "abortWhileWaiting"],
    ["do not hang a …Sync call", "blockingCall"],
    ["may be awaited by another's source", "sourceThatAwaitsAJob"],
    ["are refused there in the end, if the memory is really taken", "sourceThatAwaitsAJobWithNoRoom"],
    ["all end, if they are streams that grow", "growingStreams"],
  ])("%s", (_, name) => expectSurvival("turns", name));

  test.each(["fit", "fitSync"])("take turns across workers, which can be terminated, in %s", (method) =>
    expectSurvival("turns", "workersTakeTurns", { args: [method] }),
  );

  test("let the process exit", () => expectSurvival("turns", "exitWhileWaiting", { status: 7 }));
});

describe("a CPU quota", () => {
  const v2 = { "/proc/self/cgroup": "0::/pod/service" };
  const v1 = { "/proc/self/cgroup": "5:cpuset:/other\n4:cpu,cpuacct:/pod/service\n0::/" };
  const v1Quota = (group, quota) => ({
    [`${group}/cpu.cfs_quota_us`]: quota,
    [`${group}/cpu.cfs_period_us`]: 50_000,
  });

  test.each([
    ["on the v2 root", 2, { "/proc/self/cgroup": "0::/", "cpu.max": "150000 100000" }],
    [
      "on a nested v2 group",
      3,
      { ...v2, "pod/service/cpu.max": "300000 100000", "cpu.max": "800000 100000" },
    ],
    ["on a v2 ancestor", 4, { ...v2, "pod/service/cpu.max": "max 100000", "pod/cpu.max": "400000 100000" }],
    ["on a nested v1 group", 5, { ...v1, ...v1Quota("cpu/pod/service", 250_000), ...v1Quota("cpu", -1) }],
    ["on a v1 ancestor", 1, { ...v1, ...v1Quota("cpu/pod/service", -1), ...v1Quota("cpu/pod", 5000) }],
    ["on a v1 group that is mounted as the root", 6, { ...v1, ...v1Quota("cpu", 300_000) }],
    ["on another group", 64, { ...v1, ...v1Quota("cpu/other", 50_000), ...v1Quota("cpu", -1) }],
    ["above the machine's CPUs", 64, { ...v2, "pod/cpu.max": "9000000 100000" }],
    ["that is absent", 64, {}],
  ])("%s gives a thread count of %i", (_, threads, files) =>
    expectSurvival("cpu-quota", "threadsUnder", { args: [JSON.stringify(files), threads] }),
  );
});
