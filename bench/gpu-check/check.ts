// The program in the archive that `npm run bundle:gpu` makes. It runs as <root>/checks/check.js.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { findProgram, main } from "../../scripts/toolchain/run";
import { loadPackage } from "../locations";
import { cudaPathWith } from "./libraries";

const usage = `Usage: ./check [options]

  --device cuda|cpu  Default: cuda. With cpu it only shows that the archive works
  --python PATH      A Python with PyTorch or CuPy, and scikit-learn. NVIDIA's libraries are
                     looked for beside it. Default: python3, if there is one
  --json FILE        Default: report.json
  --quick            Small sizes`;

const TIME_LIMIT_SECONDS = 460;

interface Step {
  name: string;
  outcome: "passed" | "failed" | "out of time" | "skipped";
  seconds: number;
  output: string[];
  errors: string[];
}

const root = join(__dirname, "..");
const operations = join(root, "build", "Release", "pca_operations");

function runStep(name: string, mostSeconds: number, [program, ...args]: string[]): Step {
  console.error(`${name} ...`);
  const start = process.uptime();
  const limit = Math.max(1, Math.min(mostSeconds, TIME_LIMIT_SECONDS - start));
  // Unlike spawnSync's own limit, timeout(1) also ends the step's children.
  const { status, stdout, stderr } = spawnSync("timeout", ["-k", "5", limit.toFixed(0), program, ...args], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  const outcome = status === 0 ? "passed" : status === 124 ? "out of time" : "failed";
  const lines = (text: string): string[] => text.split("\n").filter(Boolean).slice(-500);
  const step: Step = {
    name,
    outcome,
    seconds: process.uptime() - start,
    output: lines(stdout),
    errors: lines(stderr),
  };
  console.error(`${name}: ${outcome}, ${step.seconds.toFixed(0)} s`);
  return step;
}

function sanitize(tool: string, mostSeconds: number, isGpu: boolean, filter: string[] = []): Step {
  const name = `compute-sanitizer ${tool}`;
  const sanitizer = findProgram("compute-sanitizer") ?? "/usr/local/cuda/bin/compute-sanitizer";
  if (!isGpu || !existsSync(sanitizer)) {
    const why = isGpu ? "It is not on the PATH." : "It needs a GPU.";
    console.error(`${name}: skipped. ${why}`);
    return { name, outcome: "skipped", seconds: 0, output: [why], errors: [] };
  }
  // One case runs out of memory on purpose, which would count as an API error.
  const flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no", ...filter];
  return runStep(name, mostSeconds, [sanitizer, ...flags, operations, "cuda", "4"]);
}

main(() => {
  const { values } = parseArgs({
    options: {
      device: { type: "string", default: "cuda" },
      python: { type: "string", default: findProgram("python3") },
      json: { type: "string", default: "report.json" },
      quick: { type: "boolean", default: false },
      help: { type: "boolean", default: false },
    },
  });
  const { device, python, quick } = values;
  if (values.help) return console.log(usage);
  if (device !== "cuda" && device !== "cpu") throw new Error(`--device takes cuda or cpu, not "${device}".`);

  if (python) process.env.PCA_NATIVE_CUDA_PATH = cudaPathWith(python);
  const devices = loadPackage().devices();
  const isGpu = device === "cuda" && devices.cuda.cards.some(({ name }) => !name.includes("not a GPU"));
  const steps: Step[] = [];
  const report = {
    date: new Date().toISOString(),
    device,
    isGpu,
    quick,
    passed: false,
    devices,
    steps,
    benchmark: null,
  };
  const path = resolve(values.json);
  const save = (): void => writeFileSync(path, `${JSON.stringify(report, null, 2)}\n`);
  const add = (step: Step): void => {
    steps.push(step);
    save();
  };
  save();
  if (device === "cuda" && !devices.cuda.available)
    throw new Error(`CUDA is not available. ${devices.cuda.reason}`);

  const node = process.execPath;
  add(runStep("operations", 60, [operations, device, "4"]));
  add(runStep("parity", 150, [node, join(__dirname, "parity.js"), device, quick ? "quick" : "full"]));
  add(sanitize("memcheck", 80, isGpu));
  add(sanitize("racecheck", 40, isGpu, ["--kernel-name", "kns=runBlocks"]));

  const figures = `${path}.benchmark`;
  const flags = [...(python ? ["--python", python] : ["--no-peers"]), ...(quick ? ["--quick"] : [])];
  const bench = [node, join(root, "bench", "run.js"), "--device", device, "--json", figures, ...flags];
  const benchmark = runStep("benchmark", TIME_LIMIT_SECONDS, bench);
  if (existsSync(figures)) report.benchmark = JSON.parse(readFileSync(figures, "utf8"));
  rmSync(figures, { force: true });
  // The benchmark saves each row as it goes, so one that is cut short still counts. A check does not.
  const unproven = steps.filter(({ outcome }) => outcome === "failed" || outcome === "out of time");
  if (benchmark.outcome === "failed") unproven.push(benchmark);
  report.passed = unproven.length === 0;
  add(benchmark);

  console.error(`Wrote ${path}.${isGpu ? "" : " This was not a run on a GPU."}`);
  if (!report.passed) throw new Error(`Did not pass: ${unproven.map(({ name }) => name).join(", ")}.`);
});
