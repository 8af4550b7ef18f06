// On an x64 machine, builds the addon for arm64 and runs the parity suite on it. Arguments go to Jest.
import { main } from "../toolchain/run";
import { buildArm64Addon } from "./build";
import { runArm64Node } from "./emulate";
import { stagePackage } from "./stage";

/** The suite would pass on any build, so this says which one it gets. */
const ASSERT_BUILD = `
  const { build, cpu } = require("./dist").devices();
  console.log(process.arch, build, cpu);
  assert.deepEqual([process.arch, build.kind], ["arm64", "native"]);
`;

const JEST_SETTINGS = {
  roots: ["<rootDir>/test/parity"],
  testMatch: ["**/*.test.js"],
  // The first has fits too long to emulate, and the second never calls the addon.
  testPathIgnorePatterns: ["held-out\\.test", "references\\.test"],
  // With one level of SIMD, the test without this variable says it all.
  testNamePattern: "^(?!with PCA_NATIVE_SIMD=)",
  transform: {},
  // As in jest.config.js.
  sandboxInjectedGlobals: ["Math", "Number"],
  maxWorkers: "100%",
  testTimeout: 600_000,
};

main(() => {
  const stage = stagePackage(buildArm64Addon());
  runArm64Node(["--eval", ASSERT_BUILD], stage);
  const jest = [require.resolve("jest/bin/jest"), "--config", JSON.stringify(JEST_SETTINGS)];
  runArm64Node(["--disable-warning=PcaWarning", ...jest, ...process.argv.slice(2)], stage);
});
