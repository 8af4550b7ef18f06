// Makes out/pca-native-gpu-check.tar.xz, which checks the CUDA back end on an offline host that has no Node.
import { copyFileSync, cpSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buildSync } from "esbuild";
import { main, projectRoot, run } from "../toolchain/run";
import { buildNativeTests } from "./native-tests";
import { buildCudaPlugin } from "./plugin";

const NAME = "pca-native-gpu-check";
const MOST_BYTES = 60e6;

const PROGRAMS: Record<string, string> = {
  "dist/index": "lib/index.ts",
  "bench/run": "bench/run.ts",
  "checks/check": "bench/gpu-check/check.ts",
  "checks/parity": "bench/gpu-check/parity.ts",
};

const LAUNCHER = `#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
exec "$here/bin/node" "$here/checks/check.js" "$@"
`;

main(() => {
  const out = join(projectRoot, "out");
  const root = join(out, NAME);
  const binaries = join(root, "build", "Release");
  rmSync(root, { recursive: true, force: true });
  mkdirSync(binaries, { recursive: true });

  const addon = join(projectRoot, "build", "Release", "pca_native.node");
  for (const file of [addon, buildNativeTests().operations, buildCudaPlugin(13), buildCudaPlugin(12)]) {
    copyFileSync(file, join(binaries, basename(file)));
  }
  buildSync({
    absWorkingDir: projectRoot,
    entryPoints: PROGRAMS,
    outdir: root,
    bundle: true,
    platform: "node",
    // The bundled Node has no `using`.
    target: `node${process.versions.node}`,
  });
  cpSync(process.execPath, join(root, "bin", "node"));
  cpSync(join(projectRoot, "bench", "peers"), join(root, "bench", "peers"), { recursive: true });
  for (const file of ["package.json", "LICENSE"]) copyFileSync(join(projectRoot, file), join(root, file));
  writeFileSync(join(root, "check"), LAUNCHER, { mode: 0o755 });

  const archive = `${root}.tar.xz`;
  run("tar", ["-cJf", archive, "-C", out, NAME], { env: { ...process.env, XZ_OPT: "-3 -T0" } });
  const { size } = statSync(archive);
  console.log(`${archive}: ${(size / 1e6).toFixed(1)} MB`);
  if (size > MOST_BYTES) throw new Error(`The archive is over its limit of ${MOST_BYTES / 1e6} MB.`);
});
