// Builds the WebAssembly, and runs the per-operation suite and the estimators' suites on it.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { main, projectRoot, run } from "../toolchain/run";
import { buildWasm, buildWasmAddon } from "./build";

const SUITES = ["contract", "parity", "cases", "model-files", "sparse", "production", "wasm"];

/** The first never calls the addon, and the second checks recipes in Python. */
const IGNORED = "--testPathIgnorePatterns=test/(parity/references|model-files/python)\\.test";

main(async () => {
  buildWasmAddon(join(projectRoot, "dist", "wasm"));
  const folder = buildWasm("test/native", "wasm-tests", { PCA_PREBUILT: join(projectRoot, "out", "wasm") });
  // Beside jest, as its plain loops run on one core.
  const operations = promisify(execFile)(process.execPath, [join(folder, "pca_operations.js"), "cpu", "3"]);
  run("npm", ["run", "jest", "--", ...SUITES.map((suite) => `test/${suite}/`), IGNORED], {
    env: { ...process.env, PCA_NATIVE_WASM: "1" },
  });
  console.log(
    (await operations.catch(({ message, stdout }) => Promise.reject(new Error(`${stdout}${message}`))))
      .stdout,
  );
});
