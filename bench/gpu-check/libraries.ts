// Where a Python keeps NVIDIA's libraries.
import { execFileSync } from "node:child_process";

// pip's wheels have a folder each, or from CUDA 13 on share one. conda's are under the prefix.
const LIST_FOLDERS = `
import glob, os, sys
places = [(path, "nvidia/*/lib") for path in sys.path if path] + [(sys.prefix, "targets/*/lib"), (sys.prefix, "lib")]
for root, pattern in places:
    print(*sorted(glob.glob(os.path.join(glob.escape(os.path.abspath(root)), pattern))), sep="\\n")
`;

/** A value for PCA_NATIVE_CUDA_PATH: the folders that it already names, and then those of this Python. */
export function cudaPathWith(python: string, env: NodeJS.ProcessEnv = process.env): string {
  const folders = execFileSync(python, ["-c", LIST_FOLDERS], { env, encoding: "utf8" }).split("\n");
  return [env.PCA_NATIVE_CUDA_PATH, ...folders].filter(Boolean).join(":");
}
