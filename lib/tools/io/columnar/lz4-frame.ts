import { decompressBlock } from "lz4js";

const MAGIC = 0x184d2204;
const FLAGS = { blockChecksums: 0x10, contentSize: 0x08 };
const STORED = 2 ** 31;

/** lz4js's own frame reader looks for a block's checksum before the block, and so fails on polars' files. */
export function decodeLz4Frame(bytes: Uint8Array, size: number): Uint8Array {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const target = new Uint8Array(size);
  if (frame.readUInt32LE() !== MAGIC) throw new Error("an LZ4 frame is damaged");
  let [at, filled] = [frame[4] & FLAGS.contentSize ? 15 : 7, 0];
  for (let word = frame.readUInt32LE(at); word !== 0; word = frame.readUInt32LE(at)) {
    const block = bytes.subarray(at + 4, at + 4 + (word % STORED));
    if (word >= STORED) target.set(block, filled);
    filled = word >= STORED ? filled + block.length : decompressBlock(block, target, 0, block.length, filled);
    at += 4 + block.length + (frame[4] & FLAGS.blockChecksums ? 4 : 0);
  }
  if (filled !== size) throw new Error("an LZ4 frame has the wrong length");
  return target;
}
