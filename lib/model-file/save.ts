// save and toBuffer, in their place among an estimator's updates.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { UpdateQueue } from "../engine/update-queue";
import { PcaError } from "../errors";
import {
  flag,
  invalidOption,
  optional,
  parseOptions,
  type Rule,
  type Rules,
  withDefault,
} from "../input/option-rules";
import { type Contents, Encoder } from "./encode";
import { replaceFile } from "./replace-file";
import { describeShortfall, type ModelSchema } from "./schema";

export interface SaveOptions {
  /** Any JSON value, such as a stream's cursor. It comes back as `metadata` on the loaded estimator. */
  metadata?: unknown;
  /** `false` leaves out what only further fitting needs. */
  resumable?: boolean;
  /** `true` keeps the training rows that `partialFit` holds in its warm-up, so that it resumes to the same bits. */
  rows?: boolean;
}

/** Refuses what JSON would silently turn into something else. */
const asJson: Rule<string> = (metadata, name) => {
  const refusal = (value: unknown): PcaError => invalidOption(`Each value in ${name}`, "JSON", value);
  const check = (_: string, value: unknown): unknown => {
    const isLost =
      typeof value === "object"
        ? value !== null &&
          !Array.isArray(value) &&
          Object.prototype.toString.call(value) !== "[object Object]"
        : ["function", "symbol", "bigint"].includes(typeof value) ||
          (typeof value === "number" && !Number.isFinite(value));
    if (isLost) throw refusal(value);
    return value;
  };
  try {
    return JSON.stringify(metadata, check);
  } catch (cause) {
    if (cause instanceof PcaError) throw cause;
    throw new PcaError("ERR_INVALID_OPTION", `${name} must be JSON. ${(cause as Error)?.message}`, { cause });
  }
};

const rules: Rules<Contents> = {
  metadata: optional(asJson),
  resumable: withDefault(true, flag),
  rows: withDefault(false, flag),
};

/** Absolute, so that a later `process.chdir` does not move it. */
export function toPath(path: unknown, expected: string): string {
  if (typeof path === "string" && path !== "" && !path.includes("\0")) return resolve(path);
  if ((path as URL | undefined)?.protocol === "file:") return fileURLToPath(path as URL);
  throw invalidOption("The model file", expected, path);
}

async function withEncoder<Result>(
  queue: UpdateQueue,
  contents: Contents,
  use: (encoder: Encoder) => Promise<Result>,
): Promise<Result> {
  using model = await queue.checkpoint();
  if (!model || !(contents.resumable || model.isFitted)) {
    throw new PcaError(
      "ERR_NOT_FITTED",
      model
        ? `This estimator ${describeShortfall(model)}, so resumable: false would leave nothing to save.`
        : "This estimator has not been fitted, so there is nothing to save. Call fit() or partialFit() first.",
    );
  }
  const metadata = contents.metadata ?? model.fileMetadata;
  using encoder = await queue.run(undefined, (call) =>
    Encoder.of(call, model.configuration as ModelSchema, model, { ...contents, metadata }),
  );
  return await use(encoder);
}

export function saveToBuffer(queue: UpdateQueue, options: SaveOptions | undefined): Promise<Buffer> {
  return withEncoder(queue, parseOptions("toBuffer", rules, options), async (encoder) => {
    const bytes = await encoder.toBuffer();
    queue.throwIfDisposed();
    return bytes;
  });
}

/** For each path being written, when every save called on it so far has settled. */
const writing = new Map<string, Promise<unknown>>();

/** Saves to one path land in call order, so that a slow old checkpoint never replaces a newer one. */
export async function saveToFile(
  queue: UpdateQueue,
  file: unknown,
  options: SaveOptions | undefined,
): Promise<void> {
  const path = toPath(file, "a path or a file: URL");
  const before = writing.get(path);
  const done = withEncoder(queue, parseOptions("save", rules, options), async (encoder) => {
    await before;
    await replaceFile(path, (write) =>
      encoder.writeTo((bytes, position) => {
        queue.throwIfDisposed();
        return write(bytes, position);
      }),
    );
  });
  const settled = Promise.allSettled([before, done]).then(() => {
    if (writing.get(path) === settled) writing.delete(path);
  });
  writing.set(path, settled);
  await done;
}
