// Runs the estimators' suites on the host stand-in for CUDA. The addon must be built.
import { main, run } from "../toolchain/run";
import { buildNativeTests } from "./native-tests";

const SUITES = ["contract", "parity", "cases", "sparse", "production"];

/** The first two use no card. The others measure the quality of algorithms that both devices share. */
const CPU_ONLY = [
  "parity/references",
  "parity/simd",
  "parity/held-out",
  "production/recall",
  "production/latent-half-life",
  "sparse/absent-zeros",
];

main(() => {
  const { standIn } = buildNativeTests();
  if (!standIn) throw new Error("The stand-in needs NVIDIA's headers. Install micromamba or a CUDA toolkit.");
  const flags = [
    ...CPU_ONLY.map((file) => `--testPathIgnorePatterns=test/${file}\\.test`),
    // The stand-in is many times slower than the CPU's own kernels.
    "--testTimeout=600000",
  ];
  run("npm", ["run", "jest", "--", ...flags, ...SUITES.map((suite) => `test/${suite}/`)], {
    env: { ...process.env, PCA_TEST_DEVICE: "cuda", PCA_NATIVE_CUDA_PATH: standIn },
  });
});
