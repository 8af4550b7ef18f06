// Keeps a worker's reading inside its folder.
import { realpath, stat } from "node:fs/promises";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { invalidInput, PcaError, usageError } from "../../internal";
import { reasonFor } from "../io/open";
import { partsOf } from "../io/parts";
import type { Reading } from "../io/table/table";
import { tenxFiles } from "../io/tenx";
import type { Shard } from "./options";

function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  // On Windows, the way to another drive or server is absolute.
  return !isAbsolute(way) && way.split(sep)[0] !== "..";
}

/** Absolute, so that a later `process.chdir` does not move it. */
export async function checkRoot(root: string): Promise<string> {
  const problem = await stat(root).then((status) => !status.isDirectory() && "it is not a folder", reasonFor);
  if (problem) throw usageError(`Cannot use ${root} as the root: ${problem}.`);
  return resolve(root);
}

/** The shard's path, with every link followed. */
async function realPathUnder(root: string, shard: Shard): Promise<string> {
  if (typeof shard !== "string") throw invalidInput("it is not a path, and the worker has no loader.");
  const outside = (): PcaError => invalidInput(`it lies outside the worker's root, ${root}.`);
  try {
    const [realRoot, path] = [await realpath(root), resolve(root, shard)];
    // Before the file is looked for, so that the answer does not tell what exists out there.
    if (!isInside(root, path) && !isInside(realRoot, path)) throw outside();
    const file = await realpath(path);
    if (!isInside(realRoot, file)) throw outside();
    return file;
  } catch (cause) {
    if (cause instanceof PcaError) throw cause;
    const message = `cannot read it under the worker's root, ${root}: ${reasonFor(cause as Error)}.`;
    throw invalidInput(message, { cause });
  }
}

export async function fileUnder(root: string, shard: Shard): Promise<string> {
  const file = await realPathUnder(root, shard);
  // A pipe could not be read again, and might never end.
  if (!(await stat(file)).isFile()) throw invalidInput("it is not a regular file.");
  return file;
}

/** A folder's parts, as shards. Anything else gives nothing, and has its faults told when it is read. */
export async function partsUnder(
  root: string,
  shard: Shard,
  reading: Reading,
): Promise<string[] | undefined> {
  const folder = await realPathUnder(root, shard).catch(() => undefined);
  if (!folder || !(await stat(folder)).isDirectory()) return undefined;
  if (reading.options.transpose || (await tenxFiles(folder)))
    throw invalidInput(
      "its files are not each a set of rows, so they cannot be shards. Fit it on one machine.",
    );
  return (await partsOf(folder, reading)).map(({ names, isLink }) => {
    if (isLink)
      throw invalidInput(
        `its part ${join(...names)} is a link, not a regular file. Name the files as shards.`,
      );
    return [String(shard).replace(/\/$/, ""), ...names].join("/");
  });
}
