// Makes the tarball to publish, in out/package, with binaries built here or, given --prebuilds FOLDER, those.
import { cpSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { main, run } from "../toolchain/run";
import { addWasm, prebuild } from "./prebuild";
import { copySources, inScratchFolder, packageDirectory, tarball } from "./stage";

const MOST_BYTES = 25e6;

/** The checkout's scripts cannot run in an installed package, and `prepare` would build again. */
function dropDevelopmentFields(stage: string): void {
  const path = join(stage, "package.json");
  const { scripts: _scripts, ...published } = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, `${JSON.stringify(published, null, 2)}\n`);
}

function pack(stage: string): void {
  dropDevelopmentFields(stage);
  // `files` admits this folder's binaries, for installs from git.
  rmSync(join(stage, "build"), { recursive: true, force: true });
  run("npm", ["pack", "--loglevel=warn"], { cwd: stage });
  const name = basename(tarball);
  run("npx", ["--no", "--", "publint", "run", name, "--strict"], { cwd: stage });
  const { size } = statSync(join(stage, name));
  if (size >= MOST_BYTES) throw new Error(`${name} has ${size} bytes; the limit is ${MOST_BYTES}.`);

  for (const result of [name, "prebuilds"]) {
    cpSync(join(stage, result), join(packageDirectory, result), { recursive: true });
  }
  console.log(`${tarball}: ${(size / 1e6).toFixed(1)} MB`);
}

main(() => {
  const { prebuilds } = parseArgs({ options: { prebuilds: { type: "string" } } }).values;
  inScratchFolder((stage) => {
    copySources(stage);
    if (prebuilds) cpSync(prebuilds, join(stage, "prebuilds"), { recursive: true });
    rmSync(packageDirectory, { recursive: true, force: true });
    const flags = ["--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    run("npm", ["ci", ...flags], { cwd: stage });
    run("npm", ["run", "build:lib"], { cwd: stage });
    if (!prebuilds) prebuild(stage);
    // conda-forge's Emscripten is known to work there, and the release packs there.
    if (process.arch === "x64") addWasm(stage);
    pack(stage);
  });
});
