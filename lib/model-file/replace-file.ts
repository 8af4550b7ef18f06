// Replaces a file so that a kill or a power cut at any point leaves the old contents or the new.
import { randomBytes } from "node:crypto";
import { type FileHandle, open, readlink, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { invalidOption } from "../options";
import type { WriteAt } from "./encode";

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}

/** Where a write to `path` lands: a rename would replace a link instead of its target. */
async function followLinks(path: string): Promise<string> {
  const existing = await realpath(path).catch(unlessMissing);
  if (existing) return existing;
  const folder = await realpath(dirname(path));
  const target = await readlink(path).catch(unlessMissing);
  return target === undefined ? path : followLinks(resolve(folder, target));
}

export async function withFile<Result>(
  opening: Promise<FileHandle>,
  use: (file: FileHandle) => Promise<Result>,
): Promise<Result> {
  const file = await opening;
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

export async function replaceFile(path: string, fill: (write: WriteAt) => Promise<void>): Promise<void> {
  const target = await followLinks(path);
  const old = await stat(target).catch(unlessMissing);
  if (old && !old.isFile()) throw invalidOption("path", "a regular file, not a folder or device", path);
  const draft = join(dirname(target), `.pca-native-${randomBytes(8).toString("hex")}.tmp`);
  try {
    await withFile(open(draft, "wx", old?.mode), async (file) => {
      // The umask has narrowed it. Some file systems have no modes, and refuse.
      if (old) await file.chmod(old.mode).catch(() => {});
      await fill(async (bytes, position) => {
        for (let done = 0; done < bytes.length; ) {
          done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
        }
      });
      await file.sync();
    });
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw error;
  }
  // The new name is durable only once its folder is.
  await withFile(open(dirname(target), "r"), (folder) => folder.sync()).catch((error) => {
    if (!["EINVAL", "ENOTSUP", "EACCES"].includes(error.code)) throw error;
  });
}
