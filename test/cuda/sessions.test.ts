import { describeStandIn } from "../native/built";
import { runScenario } from "./child";

const NOTHING = { deviceBytes: 0, pinnedBytes: 0, handles: 0 };
// On this card a block is 819 rows of 40 columns, and a batch of that size is uploaded in 32 chunks.
const SMALL_CARD = { PCA_STAND_IN_MEMORY: String(8 << 20) };
// CI fails every call in turn, which takes a while.
const STRIDE = process.env.PCA_TEST_THOROUGH ? 1 : 37;

describeStandIn("data larger than the card streams through it", () => {
  const card = { PCA_STAND_IN_MEMORY: String(1 << 20) };

  test.each([
    ["PCA", 9000, 24, {}],
    ["PCA", 9000, 24, { solver: "svd" }],
    ["IncrementalPCA", 9000, 24, {}],
    ["LogisticPCA", 16_000, 12, {}],
  ])("%s, %i × %i, %j", (kind, rows, cols, options) => {
    const { device, distance } = runScenario("againstCpu", card, kind, rows, cols, options);
    expect(device).toBe("cuda");
    expect(distance).toBeLessThan(1e-9);
  });
});

describeStandIn("the estimators' loops", () => {
  test.each([
    // On the small card, a block now and then also waits for a full mailbox.
    ["PCA", {}, "block", 1.5, SMALL_CARD],
    ["IncrementalPCA", {}, "batch", 3, {}],
    ["IncrementalPCA", { precision: "float32" }, "batch", 3, {}],
    ["IncrementalPCA", { batchSize: 30 }, "batch", 3, {}],
    ["LogisticPCA", {}, "iteration", 3, {}],
    ["LogisticPCA", { method: "bayes" }, "iteration", 3, {}],
    ["sparse LogisticPCA", {}, "iteration", 3, {}],
    ["ProbabilisticPCA", {}, "iteration", 3, {}],
  ])(
    "%s %j allocates nothing, and in each %s waits for the card at most %d times",
    (kind, options, _, mostWaits, card) => {
      const [short, long] = runScenario("loopCosts", card, kind, [4, 12], options);
      expect(long).toMatchObject({ deviceAllocations: 0, pinnedAllocations: 0, streamsCreated: 0 });
      expect(long.launches).toBeGreaterThan(short.launches);
      expect((long.hostWaits - short.hostWaits) / 8).toBeLessThanOrEqual(mostWaits);
    },
  );
});

describeStandIn("a session", () => {
  test.each(["dispose", "dispose while busy", "collection"])("serves every update, until %s", (ending) => {
    const { later, before, after } = runScenario("lifetime", SMALL_CARD, ending);
    expect(later).toMatchObject({ deviceAllocations: 0, pinnedAllocations: 0, streamsCreated: 0 });
    expect(later.stagedBytes).toBe(900 * 24 * 8);
    expect(before.deviceBytes).toBeGreaterThan(0);
    expect(after).toEqual(NOTHING);
  });

  test("is not shared by jobs that run at once, on either of two cards", () => {
    expect(runScenario("concurrent", { ...SMALL_CARD, PCA_STAND_IN_CARDS: "2" }, 10)).toBe(1);
  });

  test("lets the process exit in mid-fit", () => {
    expect(runScenario("exitWhileBusy")).toBe("exited");
  });
});

describeStandIn("a failure is a coded error that leaves the model as it was, and leaks nothing", () => {
  test.each([
    ["PCA", "any", STRIDE, "ERR_DEVICE_FAILURE"],
    ["IncrementalPCA", "any", STRIDE, "ERR_DEVICE_FAILURE"],
    ["LogisticPCA", "any", STRIDE, "ERR_DEVICE_FAILURE"],
    ["sparse LogisticPCA", "any", 37, "ERR_DEVICE_FAILURE"],
    ["IncrementalPCA", "cudaMalloc", 1, undefined],
    ["IncrementalPCA", "cudaHostAlloc", 1, "ERR_DEVICE_FAILURE"],
  ])("%s, failing at %s", (kind, what, stride, code) => {
    const { outcomes, held } = runScenario("failures", SMALL_CARD, kind, what, stride);
    // A call that only tidies up may fail unnoticed, and cudaMalloc is tried again.
    const { finished, ...errors } = outcomes;
    expect(Object.keys(errors)).toEqual(code ? [code] : []);
    expect(finished).toBeGreaterThan(code ? 0 : 1);
    expect(held).toEqual(NOTHING);
  });

  test("a batch too large for the card", () => {
    expect(runScenario("tooLarge", SMALL_CARD)).toEqual({
      failure: {
        code: "ERR_DEVICE_FAILURE",
        message: expect.stringMatching(/out of memory.*smaller batches/),
      },
      isIntact: true,
      rows: 200,
    });
  });
});
