// A footer, a page or a compressed batch is decoded in one call, which can take seconds. So a thread does it.

import { on } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { BUNDLER_ADVICE, PcaError, packageRoot } from "../../../internal";
import type { ByteReader, RandomAccess } from "../byte-reader";
import { overLimit } from "../table/limits";
import { type Chunk, EmptyTableError, type Reading, type TableStream } from "../table/table";
import { readColumnar } from "./columnar";
import type { Request, Start } from "./columnar-worker";

/** Reading a smaller file takes less time than starting a thread. */
const MIN_BYTES_FOR_THREAD = 1 << 18;
/** The compiled script. The path works from both lib/ and dist/. */
const WORKER = join(packageRoot, "dist", "tools", "io", "columnar", "columnar-worker.js");

export async function openColumnar(input: ByteReader, reading: Reading): Promise<TableStream> {
  if (input.knownSize < MIN_BYTES_FOR_THREAD) return readColumnar(input, reading);
  const { notify, signal, ...rest } = reading;
  const { onNotice: _, ...options } = reading.options;
  const workerData: Start = { head: input.head, knownSize: input.knownSize, reading: { ...rest, options } };
  // The application's flags, such as --input-type, are not for this script.
  const worker = new Worker(WORKER, { workerData, execArgv: [] });
  input.onClose = () => worker.terminate();
  const requests = on(worker, "message", { close: ["exit"] });
  let access: RandomAccess;

  /** Answers the thread's requests until it has a result. The thread keeps the process alive only during this wait. */
  async function result<Value>(signal?: AbortSignal): Promise<Value> {
    worker.ref();
    for (;;) {
      signal?.throwIfAborted();
      const next = await requests.next().catch((error) => {
        if (error.code === "MODULE_NOT_FOUND")
          throw new Error(`${error.message.split("\n")[0]}. ${BUNDLER_ADVICE}`, { cause: error });
        throw error.code === "ERR_WORKER_OUT_OF_MEMORY"
          ? overLimit(reading, "it needs a larger heap.")
          : error;
      });
      if (next.done) throw new Error("it was closed");
      const request: Request = next.value[0];
      if (request.kind === "notice") notify(request.notice);
      else if (request.kind === "size") {
        access = await input.randomAccess(0);
        worker.postMessage(access.size);
      } else if (request.kind === "read") {
        const bytes = new Uint8Array(request.length);
        const found = await (request.position === undefined
          ? input.fill(bytes)
          : access.read(bytes, request.position));
        worker.postMessage(bytes.subarray(0, found), [bytes.buffer]);
      } else if (request.kind === "refusal") {
        throw request.isEmpty ? new EmptyTableError(reading) : new PcaError(...request.error);
      } else {
        // The thread decodes the next chunk while this one is used.
        worker.postMessage(undefined);
        worker.unref();
        return request.value as Value;
      }
    }
  }
  async function* chunks(): AsyncGenerator<Chunk> {
    for (let chunk = await result<Chunk | undefined>(); chunk; chunk = await result()) yield chunk;
  }
  return { ...(await result<TableStream>(signal)), chunks: chunks() };
}
