// How often the input is copied on the host and sent to the card, and what overlaps.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { compilerEnvironment } from "../../scripts/toolchain/compilers";
import { describeStandIn } from "../native/built";
import { scenariosOf, scratch } from "./child";

const run = scenariosOf("transfers.cjs");
/** A block is a 32nd of the card. */
const card = (mebibytes: number) => ({ PCA_STAND_IN_MEMORY: String(mebibytes << 20) });

function expectOnce(what: string, multiple: number): void {
  expect({ what, multiple }).toEqual({ what, multiple: expect.closeTo(1, 1) });
}

describeStandIn("PCA copies each byte once on the host, and uploads it once", () => {
  const counter = { LD_PRELOAD: join(scratch, "count-copies.so"), PCA_TEST_COPIES: join(scratch, "copies") };
  beforeAll(() => {
    const env = compilerEnvironment();
    const source = join(__dirname, "count-copies.c");
    execFileSync(env.CC ?? "cc", ["-shared", "-fPIC", "-O1", source, "-ldl", "-o", counter.LD_PRELOAD], {
      env,
    });
  });

  test.each(["float64", "float32", "uint8"])("%s", (type) => {
    const counts: Record<string, { copies: number; uploads: number }> = run(
      "traffic",
      { ...card(128), ...counter },
      type,
    );
    expect(Object.keys(counts)).toHaveLength(8);
    for (const [call, { copies, uploads }] of Object.entries(counts)) {
      expectOnce(`copies in ${call}`, copies);
      expectOnce(`uploads in ${call}`, uploads);
    }
  });
});

describeStandIn("a card takes cells in their own type", () => {
  test("and agrees with the CPU on each", () => {
    const outcomes: Record<string, Record<string, number>> = run("everyType", card(8));
    expect(Object.keys(outcomes)).toHaveLength(12);
    for (const [type, { uploads, components, scores }] of Object.entries(outcomes)) {
      expect({ type, uploads }).toEqual({ type, uploads: 1 });
      expect(components).toBeLessThan(1e-9);
      // Their scores are float32.
      expect(scores).toBeLessThan(/float(16|32)/.test(type) ? 2e-7 : 1e-9);
    }
  });

  test.each([
    ["PCA", "fit"],
    ["IncrementalPCA", "fitSync"],
  ])("until a stream needs a wider one: %s's %s", (kind, method) => {
    const { rows, distance } = run("wideningStream", card(16), kind, method);
    expect(rows).toBe(5 * 701 + 90);
    expect(distance).toBeLessThan(1e-9);
  });
});

describeStandIn("fitTransform", () => {
  test.each([
    ["PCA", "uint8", 50_000, 32, "fitTransform"],
    ["PCA", "float64", 20_000, 32, "fitTransformSync"],
    ["IncrementalPCA", "float32", 20_000, 32, "fitTransform"],
    ["LogisticPCA", "uint8", 20_000, 16, "fitTransform"],
    ["ProbabilisticPCA", "float64", 8000, 32, "fitTransformSync"],
  ])("of %s uploads %s once to fit, and once to transform", (...call) => {
    const { uploads, distance } = run("fitTransform", card(128), ...call);
    expectOnce("uploads", uploads - 1);
    expect(distance).toBe(0);
  });

  test.each(["PCA", "ProbabilisticPCA"])("of %s takes more rows than the card holds", (kind) => {
    const { uploads, distance } = run("fitTransform", card(1), kind, "float64", 6000, 24);
    expect(uploads).toBeGreaterThan(2);
    expect(distance).toBe(0);
  });
});

describeStandIn("selectComponents", () => {
  test.each([
    // Each fit also sends a few numbers for each column of each tile, so bytes need a real card's tiles.
    ["uint8", 60_000, 6, 0, { PCA_STAND_IN_MODEL: "H100" }],
    ["float64", 8000, 8, 0.25, card(128)],
  ])("uploads %s once for all its fits", (type, rows, cols, fraction, settings) => {
    const { uploads, ofRows, distance } = run("selection", settings, type, rows, cols, fraction);
    expect(ofRows).toBe(1);
    expectOnce("uploads", uploads);
    expect(distance).toBeLessThan(1e-9);
  });

  test("takes more rows than the card holds", () => {
    const { uploads, distance } = run("selection", card(1), "float64", 2500, 24, 0.25);
    expect(uploads).toBeGreaterThan(1);
    expect(distance).toBeLessThan(1e-9);
  });
});

describeStandIn("overlap", () => {
  test.each(["transform", "partialFit", "partialFitSync"])(
    "%s uploads the next slice before it pushes it",
    (method) => {
      const isAhead = run("overlap", card(16), method);
      expect(isAhead.length).toBeGreaterThanOrEqual(4);
      expect(isAhead).not.toContain(false);
    },
  );

  test("transform does not wait for each tile's scores", () => {
    // The first also waits while the cache makes room.
    const [, short, long] = run("transformWaits", card(32), 1024, [6, 2, 6]);
    expect((long - short) / 4).toBe(1);
  });

  test.each([
    ["PCA", "inverseTransform", "float32"],
    ["ProbabilisticPCA", "inverseTransform", "float64"],
    ["ProbabilisticPCA", "impute", "float64"],
  ])("%s's %s in %s waits at most once for each 32 MiB of its result", (...read) => {
    const { waits, distance } = run("wideRead", { PCA_STAND_IN_MODEL: "H100" }, ...read);
    expect(waits).toBeGreaterThan(0);
    expect(waits).toBeLessThanOrEqual(1);
    expect(distance).toBeLessThan(read[2] === "float32" ? 2e-7 : 1e-9);
  });

  test("an error names its own cell, though later slices are under way", () => {
    const failure = { code: "ERR_INVALID_INPUT", row: 3217, column: 5 };
    expect(run("badCells", card(8), 3217, 5)).toEqual(Array(13).fill(failure));
  });
});

describeStandIn("pinned buffers", () => {
  test("serve the next job, however one ends", () => {
    expect(run("interruptions", card(8))).toEqual({
      abort: ["AbortError", 0],
      dispose: ["ERR_DISPOSED", 0],
      detach: ["ERR_INVALID_INPUT", 0],
      "lost card": ["ERR_DEVICE_FAILURE", 0],
      worker: [null, 0],
    });
  });

  test("are done without, if the system refuses them", () => {
    expect(run("withoutPinnedMemory", card(8))).toEqual({ wasRefused: true, distance: 0 });
  });

  test("leave the card's memory to the next job", () => {
    expect(run("afterLargeStream", { PCA_STAND_IN_MEMORY: "3000000" })).toEqual([11_000, 16_000]);
  });

  test("take at most 16 blocks for all jobs together", () => {
    const streams = 12;
    const { most, results } = run("manyStreams", card(32), streams);
    // Each session also has two buffers of a 32nd of a block, as do the 8 threads of the self-check's uploads.
    expect(most).toBeLessThanOrEqual((16 + (streams + 8) / 16) * 2 ** 20);
    expect(most).toBeGreaterThan(12 * 2 ** 20);
    expect(results).toBe(1);
  });
});
