// Runs the C++ tests under AddressSanitizer and UBSan, then under ThreadSanitizer. Any finding or leak fails.
// The argument "address" or "thread" runs that half alone.
import { execFile, spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { buildNativeTests } from "./cuda/native-tests";
import { main, run } from "./toolchain/run";

const env = { ...process.env, UBSAN_OPTIONS: "print_stacktrace=1", TSAN_OPTIONS: "halt_on_error=1" };

/** Each program is slow, and much of it runs on one thread, so they run side by side. */
function start(settings: NodeJS.ProcessEnv, program: string, ...args: string[]): Promise<void> {
  return promisify(execFile)(program, args, { env: { ...env, ...settings } }).then(
    ({ stdout }) => console.log(stdout),
    ({ message, stdout }) => Promise.reject(new Error(`${stdout}${message}`)),
  );
}

async function checkAddresses(): Promise<void> {
  const { operations, standIn } = buildNativeTests("address");
  const levels = ["baseline", "avx2", "avx512"];
  await Promise.all([
    ...levels.map((level) => start({ PCA_NATIVE_SIMD: level }, operations, "cpu", "3")),
    standIn && start({ PCA_NATIVE_CUDA_PATH: standIn }, operations, "cuda", "2"),
    ...["1", "3"].map((threads) => start({}, join(dirname(operations), "pca_algorithms"), threads)),
  ]);
}

/** A clean run proves something only if each planted race is reported, and its cure is not. */
function checkPlantedRaces(program: string): void {
  const attempt = (...args: string[]) => spawnSync(program, args, { env, encoding: "utf8" });
  const list = attempt();
  if (list.status !== 0) throw new Error(`${program} did not start:\n${list.stderr}`);
  for (const race of list.stdout.trimEnd().split("\n")) {
    const planted = attempt(race, "planted");
    if (!planted.stderr.includes("ThreadSanitizer: data race"))
      throw new Error(`A planted race went unreported: ${race}\n${planted.stderr}`);
    run(program, [race, "mended"], { env });
    console.log(`ok caught, and passes once mended: ${race}`);
  }
}

async function checkThreads(): Promise<void> {
  const { operations, standIn } = buildNativeTests("thread");
  if (standIn) checkPlantedRaces(join(standIn, "pca_races"));
  // On so small a card, every upload is shared among the threads.
  const card = { PCA_NATIVE_CUDA_PATH: standIn, PCA_STAND_IN_MEMORY: "32000000" };
  await Promise.all([
    start(card, join(dirname(operations), "pca_algorithms"), "3"),
    start(card, operations, "cpu", "3"),
    standIn && start(card, operations, "cuda", "3"),
  ]);
}

main(async () => {
  if (process.argv[2] !== "thread") await checkAddresses();
  if (process.argv[2] !== "address") await checkThreads();
});
