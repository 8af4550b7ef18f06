import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compilerEnvironment } from "../../scripts/toolchain/compilers";
import { PROGRAM } from "../cli/support";
import { built, describeStandIn } from "../native/built";
import { runScenario, scratch, standInAs } from "./child";

const DRIVER_AND_PLUGIN = ["libcuda.so.1", "pca_cuda13.so"];
const LIBRARIES = [
  "libnvJitLink.so.13",
  "libcublasLt.so.13",
  "libcublas.so.13",
  "libcusparse.so.12",
  "libcusolver.so.12",
];

function expectUnavailable(found, reason: RegExp, warnings = []) {
  expect(found).toMatchObject({
    failure: { code: "ERR_DEVICE_UNAVAILABLE", message: expect.stringMatching(reason) },
    available: false,
    reason: expect.stringMatching(reason),
    auto: ["cpu", "cpu"],
    warnings,
  });
}

describeStandIn("the rates", () => {
  // Wide bounds, which catch a wrong unit or a figure in the wrong place, on a machine of any speed.
  const between = (least: number, most: number) => ({
    asymmetricMatch: (value: number) => value > least && value < most,
  });
  const flops = { float64: between(1e7, 1e14), float32: between(1e7, 1e14) };

  test("devices() has the CPU's, and the card's once asked to time it, which leaves nothing on the card", () => {
    const { before, timed, after, held } = runScenario("shownRates");
    expect(before).toEqual({ cpu: { flops } });
    expect(timed).toEqual({
      cpu: before.cpu,
      cuda: {
        flops,
        uploadBytesPerSecond: between(1e6, 1e12),
        downloadBytesPerSecond: between(1e6, 1e12),
        launchSeconds: between(1e-9, 1),
        roundTripSeconds: between(1e-9, 1),
      },
    });
    expect(after).toEqual(timed);
    expect(held).toEqual({ deviceBytes: 0, pinnedBytes: 0, handles: 0 });
  });

  test("devices() says why a card could not be timed", () => {
    const { timed, cuda } = runScenario("shownRates", { PCA_STAND_IN_FAIL: "product:1" });
    expect(timed).toEqual({ cpu: { flops }, reason: expect.stringMatching(/failed its self-check/) });
    expect(cuda.available).toBe(false);
  });

  test("doctor prints them", () => {
    const env = { ...process.env, PCA_NATIVE_CUDA_PATH: built.standIn };
    expect(execFileSync(process.execPath, [PROGRAM, "doctor"], { env, encoding: "utf8" })).toMatch(
      /CPU products +[\d.]+ GFLOP.*cuda:0 products +[\d.]+ GFLOP.*upload +[\d.]+ GB.*download +[\d.]+ GB.*latency +[\d.]+ µs/s,
    );
  });

  test("an async call opens and times the card in the background", () => {
    expect(runScenario("hangWhileOpening", { PCA_STAND_IN_FAIL: "hang:1" }, "auto").injected).toBe(1);
    expect(runScenario("hangWhileTiming")).toBe("cuda");
  });
});

describeStandIn("device choice", () => {
  test.each([
    ["a slow CPU", {}, false, { device: "cuda", timed: ["cpu", "cuda"] }],
    ["a slow CPU, in a blocking call", {}, true, { device: "cuda", timed: ["cpu", "cuda"] }],
    ["a CPU that is done before a card could start", { cpu: 1e10 }, false, { device: "cpu", timed: ["cpu"] }],
    [
      "a card as slow as the CPU",
      { card: 1e8 },
      false,
      { device: "cpu", timed: ["cpu", "cuda"], handles: 0 },
    ],
  ])('"auto" with %s', (_, rates, isSync, expected) => {
    expect(runScenario("autoFit", {}, rates, isSync)).toEqual(expected);
  });

  test.each([
    // A call takes the CPU 0.8 s. It is timed at the tenth, and the twelfth makes up the 2 s of a start.
    ["matrix", 2.5e8, 11, 13],
    ["array", 2.5e8, 11, 13],
    // A call takes 0.1 s, but seems to take 1.64 s, as a stream of 100,000 rows. So four must go before.
    ["stream", 2e9, 4, 6],
  ])(
    "a run of partialFit calls, each with one %s, moves to the card, and ends with the CPU's model",
    (form, cpu, onCpu, calls) => {
      const { places, distance } = runScenario("autoRun", {}, { cpu }, calls, form);
      expect(places).toEqual([...Array(onCpu).fill("cpu"), ...Array(calls - onCpu).fill("cuda")]);
      expect(distance).toBeLessThan(1e-9);
    },
  );

  test("results are priced at the rate of a download", () => {
    const places = [25e9, 1e5].map((download) => runScenario("autoWideRead", {}, { cpu: 1e8, download }));
    expect(places).toEqual(["cuda", "cpu"]);
  });

  test("a small job does not load CUDA", () => {
    expect(runScenario("librariesLoaded")).toEqual([false, true]);
  });

  test("a working card is listed and used, and the stand-in says what it is", () => {
    expect(runScenario("choice", { PCA_STAND_IN_MEMORY: "1000000000" })).toEqual({
      available: true,
      cards: [{ name: "Host stand-in, not a GPU", memoryBytes: 1e9, computeCapability: "9.0" }],
      auto: ["cuda", "cuda"],
      warnings: [],
    });
  });

  test("a card that is not there is named", () => {
    expect(runScenario("choice", { PCA_STAND_IN_CARDS: "2" }, "cuda:2").failure).toEqual({
      code: "ERR_DEVICE_UNAVAILABLE",
      message: "There is no card 2: the driver sees 2, numbered from 0.",
    });
  });

  test.each([
    [{ PCA_STAND_IN_DRIVER: "11080" }, /driver is too old for CUDA 13: it runs CUDA 11\.8.*580/],
    [{ PCA_STAND_IN_CARDS: "0" }, /sees no card/],
  ])('with %j, "cuda" gives the reason and "auto" quietly takes the CPU', (settings, reason) => {
    expectUnavailable(runScenario("choice", settings), reason);
  });

  test.each([
    [{ PCA_STAND_IN_FAIL: "product:1" }, /failed its self-check/],
    [{ PCA_STAND_IN_FAIL: "sparse:1" }, /disagrees with the CPU on a transposed sparse product/],
    [{ PCA_STAND_IN_CAPABILITY: "70" }, /compute capability 7\.0, but 7\.5/],
  ])('with %j, "auto" warns once and takes the CPU', (settings, reason) => {
    expectUnavailable(runScenario("choice", settings), reason, [expect.stringMatching(reason)]);
  });

  test('once the card is lost, "auto" goes on with the CPU', () => {
    expect(runScenario("lostCard")).toEqual({
      places: ["cuda", "cpu", "cpu"],
      rows: 60,
      warnings: [expect.stringMatching(/using the CPU.*launch failure/)],
    });
  });
});

// A machine with a driver of its own would supply what these tests leave out.
const bare = runScenario("choice", { PCA_NATIVE_CUDA_PATH: "" });
const hasDriver = !/no NVIDIA driver/.test(bare.reason ?? "");

(hasDriver ? describe.skip : describe)("on a machine with no driver", () => {
  test('"cuda" gives the reason and "auto" quietly takes the CPU', () => {
    expectUnavailable(bare, /no NVIDIA driver.*Install the driver/);
  });

  test('"auto" times nothing', () => {
    expect(runScenario("autoFit", { PCA_NATIVE_CUDA_PATH: "" }, {})).toEqual({ device: "cpu", timed: [] });
  });
});

describeStandIn("finding the libraries", () => {
  const choose = (folder: string, settings = {}) =>
    runScenario("choice", { PCA_NATIVE_CUDA_PATH: folder, ...settings });

  test.each([
    ["CUDA_HOME", "lib64"],
    ["CUDA_PATH", "targets/x86_64-linux/lib"],
    ["CONDA_PREFIX", "lib"],
    ["VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"],
    ["HOME", ".local/lib/python3.11/site-packages/nvidia/cu13/lib"],
  ])("under %s, in %s", (variable, folder) => {
    const prefix = mkdtempSync(join(scratch, "a [folder], {odd}-"));
    mkdirSync(join(prefix, folder), { recursive: true });
    standInAs(LIBRARIES, join(prefix, folder));
    expect(choose(standInAs(DRIVER_AND_PLUGIN), { [variable]: prefix })).toMatchObject({ available: true });
  });

  test("CUDA 12's wheels, a folder each, when the driver is too old for CUDA 13", () => {
    const prefix = mkdtempSync(join(scratch, "venv-"));
    const wheels = {
      nvjitlink: ["libnvJitLink.so.12"],
      cublas: ["libcublasLt.so.12", "libcublas.so.12"],
      cusparse: ["libcusparse.so.12"],
      cusolver: ["libcusolver.so.11"],
    };
    for (const [wheel, names] of Object.entries(wheels)) {
      const folder = join(prefix, "lib/python3.12/site-packages/nvidia", wheel, "lib");
      mkdirSync(folder, { recursive: true });
      standInAs(names, folder);
    }
    const settings = { PATH: `${prefix}/lib`, PCA_STAND_IN_DRIVER: "12040" };
    expect(choose(standInAs([...DRIVER_AND_PLUGIN, "pca_cuda12.so"]), settings)).toMatchObject({
      available: true,
    });
  });

  test.each([
    ["an old cuSOLVER is passed over for a later copy", [4, 5], 1],
    ["an old cuSOLVER serves where there is no other", [4, 3], 0],
  ])("%s", (_, patches, expected) => {
    const env = compilerEnvironment();
    const prefixes = patches.map((patch) => {
      const prefix = mkdtempSync(join(scratch, "toolkit-"));
      mkdirSync(join(prefix, "lib"));
      standInAs(LIBRARIES.slice(0, -1), join(prefix, "lib"));
      const input = `int cusolverGetProperty(int part, int* value) { *value = (int[]){11, 4, ${patch}}[part]; return 0; }`;
      const output = join(prefix, "lib", LIBRARIES.at(-1));
      execFileSync(env.CC ?? "cc", ["-shared", "-fPIC", "-xc", "-", "-o", output], { env, input });
      return prefix;
    });
    const settings = {
      PCA_NATIVE_CUDA_PATH: standInAs(DRIVER_AND_PLUGIN),
      CUDA_HOME: prefixes[0],
      VIRTUAL_ENV: prefixes[1],
    };
    const loaded = runScenario("loadedSolvers", settings);
    // Unless this machine has CUDA 13 somewhere else.
    if (loaded[0].startsWith(scratch))
      expect(loaded).toEqual([join(prefixes[expected], "lib", LIBRARIES.at(-1))]);
  });

  test("one that is missing is named", () => {
    const found = choose(standInAs([...DRIVER_AND_PLUGIN, ...LIBRARIES.slice(0, -1)]));
    // Unless this machine has CUDA 13 somewhere else.
    if (!found.available)
      expectUnavailable(
        found,
        /could not find libcusolver\.so\.12\. Install .*pip install 'nvidia-cublas==13\.\*'/,
      );
  });

  test("a plugin that is damaged is reported", () => {
    const folder = standInAs(["libcuda.so.1", ...LIBRARIES]);
    writeFileSync(join(folder, "pca_cuda13.so"), "not a library");
    expectUnavailable(choose(folder), /plugin did not load: .*pca_cuda13\.so/);
  });
});
