// The thread that columnar-thread.ts starts. It holds no file, and asks for each block of bytes.
import { once } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type Message, PcaError } from "../../../internal";
import type { Bytes } from "../byte-reader";
import { EmptyTableError, type Reading } from "../table/table";
import { readColumnar } from "./columnar";

export interface Start {
  head: Uint8Array;
  knownSize: number;
  reading: Omit<Reading, "notify" | "signal">;
}

export type Request =
  | { kind: "notice"; notice: Message }
  | { kind: "size" }
  | { kind: "read"; length: number; position?: number }
  | { kind: "refusal"; error: ConstructorParameters<typeof PcaError>; isEmpty: boolean }
  | { kind: "result"; value: unknown };

const BLOCK_BYTES = 1 << 22;
const port = parentPort as MessagePort;
const tell = (request: Request): void => port.postMessage(request);

async function ask<Answer>(request: Request, handedOver: ArrayBuffer[] = []): Promise<Answer> {
  port.postMessage(request, handedOver);
  return (await once(port, "message"))[0];
}

async function read(target: Uint8Array, start?: number): Promise<number> {
  let filled = 0;
  while (filled < target.length) {
    const [length, position] = [
      Math.min(BLOCK_BYTES, target.length - filled),
      start === undefined ? start : start + filled,
    ];
    const bytes = await ask<Uint8Array>({ kind: "read", length, position });
    target.set(bytes, filled);
    filled += bytes.length;
    if (bytes.length < length) break;
  }
  return filled;
}

async function serve({ head, knownSize, reading }: Start): Promise<void> {
  const randomAccess = async () => ({ size: await ask<number>({ kind: "size" }), read });
  const input: Bytes = { head: Buffer.from(head), knownSize, fill: read, randomAccess };
  const notify = (notice: Message): void => tell({ kind: "notice", notice });
  const { chunks, ...table } = await readColumnar(input, { ...reading, notify });
  await ask({ kind: "result", value: table });
  for await (const chunk of chunks) {
    // A sparse matrix is made of views, each of which would be sent with all of its buffer.
    const matrix = table.sparse
      ? Object.fromEntries(
          Object.entries(chunk.matrix).map(([key, part]) => [key, part?.buffer ? part.slice() : part]),
        )
      : chunk.matrix;
    await ask({ kind: "result", value: { ...chunk, matrix } }, [matrix.data.buffer]);
  }
  await ask({ kind: "result", value: undefined });
}

serve(workerData).catch((error) => {
  if (!(error instanceof PcaError)) throw error;
  const { code, parts, row, column, file } = error;
  tell({
    kind: "refusal",
    error: [code, parts, { row, column, file }],
    isEmpty: error instanceof EmptyTableError,
  });
});
