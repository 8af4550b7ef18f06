// Builds the C++ tests and the host stand-in for CUDA.
import { join } from "node:path";
import { compilerEnvironment } from "../toolchain/compilers";
import { projectRoot } from "../toolchain/run";
import { buildWithCMake } from "./cmake";
import { cudaHeaders } from "./toolkit";

export interface NativeTests {
  /** The program that tests each operation. */
  operations: string;
  /** A folder for PCA_NATIVE_CUDA_PATH. Undefined if NVIDIA's headers cannot be had. */
  standIn?: string;
}

/** Tests the addon's own libraries, which must be built; or, to `sanitize`, new ones with ASan and UBSan. */
export function buildNativeTests({ sanitize = false } = {}): NativeTests {
  const headers = cudaHeaders();
  const sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer";
  const directory = buildWithCMake({
    source: "test/native",
    name: sanitize ? "native-tests-sanitized" : "native-tests",
    env: compilerEnvironment(),
    settings: {
      PCA_CUDA_HEADERS: headers ?? "",
      ...(sanitize
        ? { CMAKE_CXX_FLAGS: `-O1 -g1 ${sanitizers}` }
        : { CMAKE_CXX_FLAGS: "-O1", PCA_PREBUILT: join(projectRoot, "build") }),
    },
  });
  return { operations: join(directory, "pca_operations"), standIn: headers && join(directory, "stand-in") };
}
