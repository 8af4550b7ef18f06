// Replaces a file so that a kill or a power cut at any point leaves the old contents or the new.
// The `atomically` package does not fit: it syncs no folder, replaces a dangling link, and cannot write a header last.
import { randomBytes } from "node:crypto";
import { type FileHandle, open, readlink, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { invalidOption } from "../input/option-rules";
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

/** Windows refuses to replace a file while anyone has it open, such as a `load` or a virus scanner. */
async function renameOnWindows(from: string, to: string): Promise<void> {
  for (const milliseconds of [10, 30, 100, 300, 600, 1000]) {
    try {
      return await rename(from, to);
    } catch (error) {
      if (!["EPERM", "EBUSY"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      await sleep(milliseconds);
    }
  }
  await rename(from, to);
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

/** A file's new contents, written under a temporary name beside it until `commit`. */
export class Draft {
  private constructor(
    readonly file: FileHandle,
    readonly path: string,
    readonly target: string,
  ) {}

  /** Resolves to undefined for a folder, device or pipe, which cannot be replaced. */
  static async of(path: string, extension: string): Promise<Draft | undefined> {
    const old = await stat(path).catch(unlessMissing);
    if (old && !old.isFile()) return undefined;
    const target = await followLinks(path);
    const draft = join(dirname(target), `.pca-native-${randomBytes(8).toString("hex")}${extension}`);
    const file = await open(draft, "wx", old?.mode);
    // The umask has narrowed the mode. Some file systems have no modes, and refuse.
    if (old) await file.chmod(old.mode).catch(() => {});
    return new Draft(file, draft, target);
  }

  async commit(): Promise<void> {
    await this.file.sync();
    await this.file.close();
    // Windows cannot sync a folder.
    if (process.platform === "win32") return renameOnWindows(this.path, this.target);
    await rename(this.path, this.target);
    // The new name is durable only once its folder is.
    await withFile(open(dirname(this.target), "r"), (folder) => folder.sync()).catch((error) => {
      if (!["EINVAL", "ENOTSUP", "EACCES"].includes(error.code)) throw error;
    });
  }

  async discard(): Promise<void> {
    await Promise.allSettled([this.file.close(), rm(this.path, { force: true })]);
  }
}

export async function writeAt(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}

export async function replaceFile(path: string, fill: (write: WriteAt) => Promise<void>): Promise<void> {
  const draft = await Draft.of(path, ".tmp");
  if (!draft) throw invalidOption("path", "a regular file, not a folder or device", path);
  try {
    await fill((bytes, position) => writeAt(draft.file, bytes, position));
    await draft.commit();
  } catch (error) {
    await draft.discard();
    throw error;
  }
}
