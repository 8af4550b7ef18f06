import { type BigIntStats, realpathSync, rmSync, statSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { devNull } from "node:os";
import { basename, dirname } from "node:path";
import { Draft, invalidInput, usageError, writeAt } from "../../internal";
import { reasonFor } from "../io/open";

const unfinished = new Set<Draft>();

/** Removes whatever is half written. It is synchronous, so that a signal's handler can finish it. */
export function discardUnfinishedOutputs(): void {
  for (const draft of unfinished) rmSync(draft.path, { force: true });
}

/** Uses bigints, because Windows' inode numbers exceed 2⁵³ and would be rounded. */
function statusOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

/** Some network drives give every file the inode number 0. */
const identityOf = (path: string, { dev, ino }: BigIntStats): string =>
  ino ? `${dev}:${ino}` : realpathSync(path);

/** An identity that all paths to one file share. Undefined for devices and pipes. */
function identify(path: string): string | undefined {
  const status = statusOf(path);
  if (status) return status.isFile() ? identityOf(path, status) : undefined;
  const folder = statusOf(dirname(path));
  // The usual file systems of macOS and Windows ignore case.
  const name = process.platform === "linux" ? basename(path) : basename(path).toLowerCase();
  return `${folder ? identityOf(dirname(path), folder) : dirname(path)}/${name}`;
}

/** Refuses outputs that would replace an input, or each other. */
export function checkDistinct(inputs: readonly string[], outputs: readonly (string | undefined)[]): void {
  const taken = new Set(inputs.filter((path) => path !== "-").map(identify));
  for (const path of outputs) {
    const identity = path === undefined ? undefined : identify(path);
    if (identity !== undefined && taken.has(identity))
      throw usageError(
        `${path} is named twice, and would be overwritten. Choose another name for the output.`,
      );
    taken.add(identity);
  }
}

const cannotWrite = (path: string) => (cause: Error) =>
  Promise.reject(invalidInput(`${path}: cannot write it: ${reasonFor(cause)}.`, { cause }));

/** A file that appears under its name only when whole. "-", devices and pipes are written directly. */
export class Output {
  private constructor(
    readonly path: string,
    private readonly file?: FileHandle,
    readonly draft?: Draft,
  ) {}

  static async open(path: string): Promise<Output> {
    if (path === "-") return new Output(path);
    // Node would make a file of that name, which little else on Windows can delete.
    const destination = process.platform === "win32" && /^nul$/i.test(path) ? devNull : path;
    const draft = await Draft.of(destination, ".part").catch(cannotWrite(path));
    if (!draft) return new Output(path, await open(destination, "w").catch(cannotWrite(path)));
    unfinished.add(draft);
    // Only now is it known where a dangling link leads.
    checkDistinct(
      [],
      [...unfinished].map(({ target }) => target),
    );
    return new Output(path, draft.file, draft);
  }

  /** A signal during the commit discards no output, so that old and new files are never mixed. */
  static async commit(outputs: readonly Output[]): Promise<void> {
    for (const { draft } of outputs) if (draft) unfinished.delete(draft);
    try {
      for (const { path, file, draft } of outputs)
        await (draft ? draft.commit() : file?.close())?.catch(cannotWrite(path));
    } catch (error) {
      for (const { draft } of outputs) await draft?.discard();
      throw error;
    }
  }

  async write(content: string | Uint8Array): Promise<void> {
    if (this.file) await this.file.writeFile(content).catch(cannotWrite(this.path));
    else await new Promise((resolve) => process.stdout.write(content, resolve));
  }

  overwriteStart(bytes: Uint8Array): Promise<void> {
    return writeAt(this.file as FileHandle, bytes, 0).catch(cannotWrite(this.path));
  }
}
