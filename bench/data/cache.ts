// Real data comes from packages, on first use, and stays outside the checkout.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cacheDirectory } from "../../scripts/toolchain/conda";
import { run } from "../../scripts/toolchain/run";

/** A folder of the cache, which `fill` writes if it is not there yet. */
export function cachedFolder(name: string, fill: (folder: string) => void): string {
  const folder = join(cacheDirectory, name);
  if (existsSync(folder)) return folder;
  mkdirSync(cacheDirectory, { recursive: true });
  // Renamed when complete, so that an interrupted run is not mistaken for the data.
  const partial = mkdtempSync(`${folder}-`);
  try {
    fill(partial);
    renameSync(partial, folder);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return folder;
}

/** Downloads an npm package into a folder without installing it, and returns its archive's path. */
export function fetchArchive(name: string, version: string, folder: string): string {
  run("npm", ["pack", "--silent", `${name}@${version}`], {
    cwd: folder,
    stdio: ["ignore", "ignore", "inherit"],
  });
  return join(folder, `${name}-${version}.tgz`);
}
