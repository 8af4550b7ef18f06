import { createHash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { findProgram, run } from "./run";

/** Where downloaded tools live: outside the checkout, so that every clone shares them. */
export const cacheDirectory: string =
  process.env.PCA_NATIVE_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "pca-native");

export function findConda(): string | undefined {
  return ["micromamba", "mamba", "conda"].map(findProgram).find(Boolean);
}

/** $0 is the prefix. It runs under one lock for all environments, which share conda's cache of packages. */
const CREATE_ONCE = 'test -e "$0/.complete" || { rm -rf "$0" && "$@" && touch "$0/.complete"; }';

/**
 * The prefix of a cached conda-forge environment with these packages, which is created on first use. They are
 * for this machine, unless `platform` names another.
 */
export function condaEnvironment(name: string, packages: readonly string[], platform?: string): string {
  const digest = createHash("sha256").update(packages.join(" ")).digest("hex").slice(0, 8);
  const prefix = join(cacheDirectory, `${name}-${digest}`);
  if (existsSync(join(prefix, ".complete"))) return prefix;

  const conda = findConda();
  if (!conda) {
    throw new Error(
      `This needs ${packages.join(", ")} from conda-forge. Install micromamba, mamba or conda.`,
    );
  }
  console.error(`Fetching ${packages.join(", ")} from conda-forge into ${prefix}`);
  mkdirSync(cacheDirectory, { recursive: true });
  const create = [conda, "create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge"];
  if (platform) create.push("--platform", platform);
  run(
    "flock",
    [join(cacheDirectory, "conda.lock"), "sh", "-c", CREATE_ONCE, prefix, ...create, ...packages],
    {
      stdio: ["ignore", "ignore", "inherit"],
    },
  );
  return prefix;
}
