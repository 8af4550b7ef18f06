// Runs the C++ tests under AddressSanitizer and UBSan. Any finding or leak fails.
import { dirname, join } from "node:path";
import { buildNativeTests } from "./cuda/native-tests";
import { main, run } from "./toolchain/run";

main(() => {
  const { operations, standIn } = buildNativeTests({ sanitize: true });
  const algorithms = join(dirname(operations), "pca_algorithms");
  const check = (settings: NodeJS.ProcessEnv, program: string, ...args: string[]): void =>
    run(program, args, { env: { ...process.env, UBSAN_OPTIONS: "print_stacktrace=1", ...settings } });
  for (const level of ["baseline", "avx2", "avx512"])
    check({ PCA_NATIVE_SIMD: level }, operations, "cpu", "3");
  if (standIn) check({ PCA_NATIVE_CUDA_PATH: standIn }, operations, "cuda", "2");
  for (const threads of ["1", "3"]) check({}, algorithms, threads);
});
