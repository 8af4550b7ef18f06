import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PCA } from "ml-pca";
import { checkAgreement } from "../../bench/harness/agreement";
import { measurePlans } from "../../bench/harness/benchmark";
import { Contestant, race } from "../../bench/harness/contestant";
import { readData, writeData } from "../../bench/harness/data";
import { formatReport } from "../../bench/harness/markdown";
import { parseOptions } from "../../bench/harness/options";
import { Session, workerEnvironment } from "../../bench/harness/session";
import { toRows } from "../../lib/input/to-rows";
import { report, section } from "./reports";

const directory = mkdtempSync(join(tmpdir(), "bench-"));
afterAll(() => rmSync(directory, { recursive: true }));

describe("the data", () => {
  const draw = (spec) => readData(writeData(spec, join(directory, "data")));

  test("has singular values near i^-0.7, a non-zero mean and no axis-aligned components", () => {
    const model = new PCA(toRows(draw({ kind: "spectrum", rows: 3000, cols: 24 })));
    for (const [index, deviation] of model.getStandardDeviations().entries()) {
      expect(deviation * (index + 1) ** 0.7).toBeCloseTo(1, 0.7);
    }
    expect(Math.hypot(...model.toJSON().means)).toBeGreaterThan(2);
    expect(model.getLoadings().abs().maxRow(0)).toBeLessThan(0.6);
  });

  const deviationsOf = (spec) =>
    new PCA(toRows(draw({ rows: 3000, cols: 16, ...spec }))).getStandardDeviations();

  test("has the geometric spectrum that is asked for", () => {
    const deviations = deviationsOf({ kind: "geometric", ratio: 0.1 });
    for (const index of [0, 1, 2]) expect(deviations[index] * 10 ** index).toBeCloseTo(1, 1);
  });

  test("has the rank and the three huge directions that are asked for", () => {
    const deviations = deviationsOf({ kind: "embedding", boost: 3000, rank: 5 });
    for (const [index, boost] of [3000, 3000, 3000, 1, 1].entries())
      expect((deviations[index] * (index + 1) ** 0.7) / boost).toBeCloseTo(1, 1);
    expect(deviations[5]).toBeLessThan(1e-9);
  });

  test("has three dominant columns when asked, and is otherwise the same", () => {
    const spec = { kind: "embedding", rows: 1, cols: 8 };
    const plain = draw(spec).data;
    const scales = draw({ ...spec, dominance: 1024 }).data.map((cell, at) => cell / plain[at]);
    expect([...scales]).toEqual([1, 1, 1024, 1, 1024, 1, 1024, 1]);
  });

  test("is the same every time, and binary with uneven columns and a low-rank signal when asked", () => {
    const spec = { kind: "binary", rows: 2000, cols: 24, rank: 1 };
    const X = draw(spec);
    expect(Buffer.from(draw(spec).data.buffer).equals(Buffer.from(X.data.buffer))).toBe(true);
    expect(new Set(X.data)).toEqual(new Set([0, 1]));
    const model = new PCA(toRows(X));
    const { means } = model.toJSON();
    expect(Math.max(...means) - Math.min(...means)).toBeGreaterThan(0.3);
    const [first, second] = model.getEigenvalues();
    expect(first / second).toBeGreaterThan(3);
  });
});

describe("the agreement check", () => {
  const expected = { singularValues: [1000, 1], components: [0.6, 0.8, 0.8, -0.6] };
  const check = (actual) =>
    checkAgreement({ ...expected, ...actual }, expected, { singularValues: 1e-9, components: 1e-9 });

  test("ignores the sign of a component", () => {
    expect(check({ components: [0.6, 0.8, -0.8, 0.6] })).toBe(0);
  });

  test.each([
    ["a small singular value that is off", { singularValues: [1000, 1 + 1e-8] }],
    ["another component", { components: [0.6, 0.8, 0.8, 0.6] }],
    ["too few values", { singularValues: [1000] }],
    ["a missing array", { components: undefined }],
    ["NaN, as JSON carries it", { singularValues: [1000, null] }],
  ])("refuses %s", (_, actual) => {
    expect(() => check(actual)).toThrow(/disagree/);
  });
});

test("sides take turns, and only a long first run on the CPU counts", async () => {
  const order: string[] = [];
  const enter = (name: string, device: string, times: number[]) => {
    const ask = async ({ op }) => op === "run" && order.push(name) && times.shift();
    return Contestant.enter({ ask } as never, { device } as never, false);
  };
  const sides = [
    await enter("a", "cpu", [1, 0.1, 0.5, 0.2]),
    await enter("b", "cpu", [30, 10, 20]),
    await enter("c", "cuda", [30, 1, 3, 2]),
  ];
  const measurements = await race(sides, (repeats) => repeats < 3);
  expect(order.join("")).toBe("abcabcabcac");
  expect(measurements.map(({ seconds }) => seconds)).toEqual([0.2, 20, 2]);
});

test("workers lose BLAS overrides, and peers get the thread count", () => {
  const inherited = {
    PATH: "/bin",
    OPENBLAS_CORETYPE: "Haswell",
    OPENBLAS_L2_SIZE: "1",
    OMP_NUM_THREADS: "1",
  };
  expect(workerEnvironment(inherited)).toEqual({ PATH: "/bin" });
  expect(workerEnvironment(inherited, 3)).toMatchObject({ OPENBLAS_NUM_THREADS: "3", OMP_NUM_THREADS: "3" });
  expect(inherited.OPENBLAS_CORETYPE).toBe("Haswell");
});

test.each([["--threads=0"], ["--repeats=two"], ["--device=gpu"], ["--fast"]])(
  "%s is refused by name",
  (flag) => {
    expect(() => parseOptions([flag])).toThrow(flag.split("=")[0]);
  },
);

test.each(["--quick", "--no-peers"])("the figures of %s are kept off the page", (flag) => {
  expect(() => parseOptions([flag, "--page", "page.md"])).toThrow("--page");
});

describe("verdicts", () => {
  beforeAll(() => jest.spyOn(console, "error").mockImplementation(() => {}));

  async function measure(ratios: (number | Error)[], ...flags: string[]) {
    const session = new Session(parseOptions([...flags, "--json", join(directory, "report.json")]), 1);
    const cases = ratios.map((ratio, index) => ({
      id: `fit/${index}`,
      work: "job",
      target: { atLeast: 8 },
      measure: () => (typeof ratio === "number" ? Promise.resolve({ ratio }) : Promise.reject(ratio)),
    }));
    const result = report([], { quick: session.options.quick });
    await measurePlans(session, [{ ...section([]), cases, meanTarget: { atLeast: 12 } }], result);
    await session.close();
    return formatReport(result);
  }

  test("fall on each row and on the geometric mean", async () => {
    const text = await measure([4, 25]);
    expect(text).toContain("Targets met: 1 of 3. Missed: fit/0, fit (geometric mean).");
    expect(text).toContain("| Geometric mean | 10× | ≥ 12× | **missed** |");
  });

  test("are summed up for each section", async () => {
    expect(await measure([4, 25])).toContain(
      "| Fitting | 10× | ≥ 12× | 4× to 25× | ≥ 8× | **mean missed, 1 of 2 missed** |",
    );
    expect(await measure([9, 25])).toContain("| Fitting | 15× | ≥ 12× | 9× to 25× | ≥ 8× | met |");
    expect(await measure([new Error("wrong"), 25])).toContain("| 25× | ≥ 8× | **1 of 2 not measured** |");
  });

  test("are withheld in a quick run", async () => {
    const text = await measure([4, 25], "--quick");
    expect(text).toContain("Quick run");
    expect(text).not.toMatch(/\b(met|missed)\b/);
  });

  test("need every row for a mean", async () => {
    expect(await measure([4, 25], "--only", "fit/1")).not.toContain("Geometric mean");
    const text = await measure([new Error("a | <b>\nc"), 25]);
    expect(text).toContain("**failed**: a \\| \\<b\\> c |");
    expect(text).toContain("Not measured: fit/0, fit (geometric mean).");
  });
});
