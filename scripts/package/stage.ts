// Packaging works in copies, so that it neither harms the checkout's build nor ships anything stale from it.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { name, version } from "../../package.json";
import { projectRoot } from "../toolchain/run";

export const packageDirectory: string = join(projectRoot, "out", "package");
export const tarball: string = join(packageDirectory, `${name}-${version}.tgz`);

/** Gives `body` an empty folder outside the checkout, and removes it afterwards. */
export function inScratchFolder(body: (folder: string) => void): void {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "pca-native-")));
  try {
    body(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Copies the working tree, less what git ignores. */
export function copySources(destination: string): void {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  const listing = execFileSync("git", args, { cwd: projectRoot, encoding: "utf8" });
  for (const file of listing.split("\0").filter(Boolean)) {
    if (existsSync(join(projectRoot, file))) cpSync(join(projectRoot, file), join(destination, file));
  }
}
