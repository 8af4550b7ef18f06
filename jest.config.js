// PCA_TEST_SUITE is "quick" for the tests of `npm test`, or "slow" for all the others. Unset, both run.
const SLOW = [
  "bench/**/*.test.ts",
  "bullmq/**/*.test.ts",
  "cuda/**/*.test.ts",
  "native/**/*.test.ts",
  "serving/**/*.test.ts",
  "wasm/**/*.test.ts",
  "model-files/python.test.ts",
  "production/distributed.test.ts",
  "report/render.test.ts",
  // Long fits, which measure statistical quality.
  "parity/held-out.test.ts",
  "production/latent-half-life.test.ts",
  "production/recall.test.ts",
  "sparse/absent-zeros.test.ts",
  "streaming/accuracy.test.ts",
  "streaming/variational.test.ts",
].map((pattern) => `**/test/${pattern}`);

const ALL = "**/*.test.ts";
const SUITES = { all: [ALL], quick: [ALL, ...SLOW.map((pattern) => `!${pattern}`)], slow: SLOW };

const suite = process.env.PCA_TEST_SUITE || "all";
if (!Object.hasOwn(SUITES, suite)) throw new Error(`PCA_TEST_SUITE is "quick" or "slow", not "${suite}".`);

// Node reads these certificates at every start. The tests start it hundreds of times, and none needs them.
delete process.env.NODE_EXTRA_CA_CERTS;

module.exports = {
  roots: ["<rootDir>/test"],
  testMatch: SUITES[suite],
  maxWorkers: "100%",
  testTimeout: 120_000,
  transform: { "\\.ts$": ["ts-jest", { tsconfig: "test/tsconfig.json" }] },
  // Reading a global is slow in Jest's sandbox, and the reference loops read these for every cell.
  sandboxInjectedGlobals: ["Math", "Number"],
};
