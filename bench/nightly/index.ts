// The nightly run on a CUDA host, after `npm run setup`. `--accept` takes tonight's ratios as the new standard.
import { appendFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { condaEnvironment } from "../../scripts/toolchain/conda";
import { main, projectRoot, run } from "../../scripts/toolchain/run";
import { loadPackage, outputDirectory } from "../locations";
import { runNight, type Steps } from "./night";

function gpuPeerPython(): string {
  const prefix = condaEnvironment("gpu-peers", ["python=3.13", "scikit-learn>=1.9", "pytorch=*=cuda*"]);
  return join(prefix, "bin", "python");
}

/** The archive does not carry a source build's link to its toolkit, which on a bare runner is the only one. */
function librariesOfBuild(): string {
  const binaries = join(projectRoot, "build", "Release");
  const links = readdirSync(binaries).filter((name) => name.endsWith(".libs"));
  return [process.env.PCA_NATIVE_CUDA_PATH, ...links.map((name) => join(binaries, name))]
    .filter(Boolean)
    .join(":");
}

const steps: Steps = {
  findGpu() {
    const { cuda } = loadPackage().devices();
    if (!cuda.available) throw new Error(cuda.reason);
  },
  checkGpu(resultsDirectory) {
    run("npm", ["run", "bundle:gpu"]);
    // Replacing the folder that it was made from puts the archive itself to the test.
    const folder = join(outputDirectory, "pca-native-gpu-check");
    rmSync(folder, { recursive: true, force: true });
    run("tar", ["-xf", `${folder}.tar.xz`, "-C", outputDirectory]);
    const flags = ["--python", gpuPeerPython(), "--json", join(resultsDirectory, "checks.json")];
    run(join(folder, "check"), flags, { env: { ...process.env, PCA_NATIVE_CUDA_PATH: librariesOfBuild() } });
  },
  // The archive's own benchmark stops at a time limit; a comparison needs every row.
  benchmark(json) {
    run("npx", ["tsx", "bench/run.ts", "--device", "cuda", "--python", gpuPeerPython(), "--json", json]);
  },
};

main(() => {
  const { values } = parseArgs({ options: { accept: { type: "boolean", default: false } } });
  const { problems, summary } = runNight(steps, {
    resultsDirectory: join(outputDirectory, "nightly"),
    lastGoodPath: join(outputDirectory, "nightly-last-good.json"),
    accept: values.accept,
  });
  const jobSummary = process.env.GITHUB_STEP_SUMMARY;
  if (jobSummary) appendFileSync(jobSummary, summary);
  else console.log(summary);
  if (problems.length > 0) throw new Error(problems.join("\n"));
});
