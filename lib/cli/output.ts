import { randomBytes } from "node:crypto";
import {
  closeSync,
  fchmodSync,
  fsyncSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { PcaError } from "../errors";
import { reasonFor } from "../io/open";
import { usageError } from "./failures";

const unfinished = new Set<Output>();

/** Removes whatever is half written. It is synchronous, so that a signal's handler can finish it. */
export function discardUnfinishedOutputs(): void {
  for (const output of unfinished) output.discard();
}

function statusOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Refuses outputs that would replace an input, or each other. */
export function checkDistinct(inputs: readonly string[], outputs: readonly (string | undefined)[]): void {
  const identify = (path: string): string | undefined => {
    const status = statusOf(path);
    if (!status) return `${statusOf(dirname(path))?.ino ?? dirname(path)}/${basename(path)}`;
    return status.isFile() ? `${status.dev}:${status.ino}` : undefined;
  };
  const taken = new Set(inputs.filter((path) => path !== "-").map(identify));
  for (const path of outputs) {
    const identity = path === undefined ? undefined : identify(path);
    if (identity !== undefined && taken.has(identity)) {
      throw usageError(
        `${path} is named twice, and would be overwritten. Choose another name for the output.`,
      );
    }
    taken.add(identity);
  }
}

/** A file that appears under its name only when whole. "-", devices and pipes are written directly. */
export class Output {
  private descriptor: number | undefined;
  private replacing: { draft: string; target: string } | undefined;

  constructor(readonly path: string) {
    if (path === "-") return;
    this.attempt(() => {
      const existing = statusOf(path);
      if (existing && !existing.isFile()) {
        this.descriptor = openSync(path, "w");
        return;
      }
      const target = existing ? realpathSync(path) : path;
      const draft = join(dirname(target), `.pca-native-${randomBytes(6).toString("hex")}.part`);
      this.descriptor = openSync(draft, "wx");
      this.replacing = { draft, target };
      unfinished.add(this);
      if (existing) fchmodSync(this.descriptor, existing.mode);
    });
  }

  async write(content: string | Uint8Array): Promise<void> {
    const { descriptor } = this;
    if (descriptor !== undefined) this.attempt(() => writeFileSync(descriptor, content));
    else if (this.path === "-") await new Promise((resolve) => process.stdout.write(content, resolve));
  }

  overwriteStart(bytes: Uint8Array): void {
    this.attempt(() => writeSync(this.descriptor as number, bytes, 0, bytes.length, 0));
  }

  commit(): void {
    const { descriptor, replacing } = this;
    if (descriptor === undefined) return;
    this.attempt(() => {
      if (replacing) {
        fsyncSync(descriptor);
        renameSync(replacing.draft, replacing.target);
      }
    });
    this.replacing = undefined;
    this.discard();
  }

  discard(): void {
    unfinished.delete(this);
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    if (this.replacing) rmSync(this.replacing.draft, { force: true });
  }

  private attempt(action: () => unknown): void {
    try {
      action();
    } catch (cause) {
      throw new PcaError(
        "ERR_INVALID_INPUT",
        `${this.path}: cannot write it: ${reasonFor(cause as Error)}.`,
        { cause },
      );
    }
  }
}
