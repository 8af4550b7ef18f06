import { type FileHandle, open } from "node:fs/promises";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { requireToHold } from "./table/limits";
import { lookAhead } from "./table/look-ahead";

const BLOCK_BYTES = 1 << 18;
const HOLDING_ADVICE =
  "This layout is held whole when it comes from a pipe or from gzip. Unpack it into a file.";

export interface RandomAccess {
  size: number;
  /** Fills `target` from `position`, and resolves to the number of bytes read. */
  read(target: Uint8Array, position: number): Promise<number>;
}

/** The part of a ByteReader that a worker thread can use. */
export type Bytes = Pick<ByteReader, "head" | "knownSize" | "fill" | "randomAccess">;

/** The bytes of a file or a pipe, unzipped if need be. */
export class ByteReader {
  /** The first bytes, from which the format is detected. */
  head: Buffer = Buffer.alloc(0);
  /** Releases a format's own resources, such as its worker thread. */
  onClose?: () => Promise<unknown>;
  private blocks!: AsyncIterator<Buffer>;
  private leftover: Buffer = Buffer.alloc(0);
  private seekable = false;
  private size = 0;
  private position = 0;

  private constructor(
    private readonly from: FileHandle | Readable,
    private readonly streamSize: number,
  ) {}

  static async open(from: string | Readable, streamSize = Infinity): Promise<ByteReader> {
    const input = new ByteReader(typeof from === "string" ? await open(from) : from, streamSize);
    try {
      await input.start();
    } catch (error) {
      await input.close();
      throw error;
    }
    return input;
  }

  /** The share of a regular file that has been read. */
  get fractionRead(): number {
    return this.size > 0 ? Math.min(1, this.position / this.size) : 0;
  }

  /** The total number of bytes, or Infinity if it is not known in advance. */
  get knownSize(): number {
    return this.seekable ? this.size : this.streamSize;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    for (let block = await this.nextBlock(); block; block = await this.nextBlock()) yield block;
  }

  /** Fills `target` with the next bytes, and resolves to the number read. */
  async fill(target: Uint8Array): Promise<number> {
    let filled = 0;
    while (filled < target.length) {
      const block = await this.nextBlock();
      if (!block) break;
      const copied = block.copy(target, filled);
      this.leftover = block.subarray(copied);
      filled += copied;
    }
    return filled;
  }

  /**
   * For layouts that cannot be read in order. A pipe is held in memory; `offset` bytes of it are already read, and
   * `declaredBytes` more are to come.
   */
  async randomAccess(offset: number, declaredBytes = 0): Promise<RandomAccess> {
    if (this.seekable) {
      this.position = 0;
      return { size: this.size, read: (target, position) => this.readAt(target, position) };
    }
    const blocks: Buffer[] = [Buffer.alloc(offset)];
    requireToHold(declaredBytes, true, HOLDING_ADVICE);
    let held = 0;
    for await (const block of this) {
      held += block.length;
      requireToHold(held, false, HOLDING_ADVICE);
      blocks.push(block);
    }
    const bytes = Buffer.concat(blocks);
    return { size: bytes.length, read: async (target, position) => bytes.subarray(position).copy(target) };
  }

  async close(): Promise<void> {
    await this.onClose?.();
    if ("destroy" in this.from) this.from.destroy();
    else await this.from.close();
  }

  private async start(): Promise<void> {
    if (!("destroy" in this.from)) {
      const status = await this.from.stat();
      this.seekable = status.isFile();
      this.size = status.size;
    }
    let bytes = await this.peek("destroy" in this.from ? this.from : this.readInOrder(this.from));
    if (this.head[0] === 0x1f && this.head[1] === 0x8b) {
      this.seekable = false;
      // A failure reaches the reader through the unzipped stream.
      bytes = await this.peek(pipeline(bytes, createGunzip({ chunkSize: BLOCK_BYTES }), () => {}));
    }
    this.blocks = bytes[Symbol.asyncIterator]();
  }

  private async peek(bytes: AsyncIterable<Buffer>): Promise<AsyncIterable<Buffer>> {
    const { head, all } = await lookAhead(bytes, (blocks) => Buffer.concat(blocks).length >= 64);
    this.head = Buffer.concat(head).subarray(0, 64);
    return all;
  }

  private async nextBlock(): Promise<Buffer | undefined> {
    const block = this.leftover;
    if (block.length === 0) return (await this.blocks.next()).value;
    this.leftover = Buffer.alloc(0);
    return block;
  }

  private async *readInOrder(file: FileHandle): AsyncGenerator<Buffer> {
    for (;;) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(BLOCK_BYTES), 0, BLOCK_BYTES, null);
      if (bytesRead === 0) return;
      this.position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  private async readAt(target: Uint8Array, position: number): Promise<number> {
    let filled = 0;
    while (filled < target.length) {
      const length = Math.min(target.length - filled, 1 << 30);
      const { bytesRead } = await (this.from as FileHandle).read(target, filled, length, position + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    this.position += filled;
    return filled;
  }
}
