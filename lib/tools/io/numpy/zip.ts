// The members of a zip archive, as PKWARE's APPNOTE lays them out. Its faults are plain errors, to be put under the file's name.
import { pipeline, Readable } from "node:stream";
import { crc32, createInflateRaw } from "node:zlib";
import type { RandomAccess } from "../byte-reader";

export interface ZipMember {
  name: string;
  /** Unpacked. */
  size: number;
  open(): Readable;
}

const BLOCK_BYTES = 1 << 18;
const [STORED, DEFLATED] = [0, 8];
const MOST_DEFLATE_RATIO = 1032;
const IN_ZIP64 = 0xffffffff;

const damaged = (): Error => new Error("the zip archive (.npz, .xlsx or the like) is cut short or damaged");
const read64 = (bytes: Buffer, at: number): number => Number(bytes.readBigUInt64LE(at));

async function bytesAt(file: RandomAccess, position: number, length: number, magic = ""): Promise<Buffer> {
  if (position + length > file.size) throw damaged();
  const bytes = Buffer.allocUnsafe(length);
  const found = await file.read(bytes, position);
  if (found < length || bytes.toString("latin1", 0, magic.length) !== magic) throw damaged();
  return bytes;
}

async function centralDirectory(file: RandomAccess): Promise<Buffer> {
  // The end record may be followed by a comment of up to 64 KB.
  const length = Math.min(file.size, (1 << 16) + 42);
  const tail = await bytesAt(file, file.size - length, length);
  const end = tail.lastIndexOf("PK\x05\x06", -22, "latin1");
  if (end < 20) throw damaged();
  if (tail.toString("latin1", end - 20, end - 16) !== "PK\x06\x07")
    return bytesAt(file, tail.readUInt32LE(end + 16), tail.readUInt32LE(end + 12), "PK\x01\x02");
  const end64 = await bytesAt(file, read64(tail, end - 12), 56, "PK\x06\x06");
  return bytesAt(file, read64(end64, 48), read64(end64, 40), "PK\x01\x02");
}

/** The unpacked size, the packed size and the position. Those too large for their fields are in `extra`. */
function extentOf(record: Buffer, extra: Buffer): number[] {
  let at = 0;
  while (at + 4 <= extra.length && extra.readUInt16LE(at) !== 1) at += 4 + extra.readUInt16LE(at + 2);
  at -= 4;
  return [24, 20, 42].map((field) => {
    if (record.readUInt32LE(field) !== IN_ZIP64) return record.readUInt32LE(field);
    at += 8;
    if (at + 8 > extra.length) throw damaged();
    return read64(extra, at);
  });
}

function memberOf(file: RandomAccess, record: Buffer, name: string, extra: Buffer): ZipMember {
  const [size, packedSize, position] = extentOf(record, extra);
  const method = record.readUInt16LE(10);

  async function* packed(): AsyncGenerator<Buffer> {
    const local = await bytesAt(file, position, 30, "PK\x03\x04");
    const start = position + 30 + local.readUInt16LE(26) + local.readUInt16LE(28);
    for (let done = 0; done < packedSize; done += BLOCK_BYTES)
      yield bytesAt(file, start + done, Math.min(BLOCK_BYTES, packedSize - done));
  }
  async function* unpacked(): AsyncGenerator<Buffer> {
    const blocks =
      method === STORED ? packed() : pipeline(packed, createInflateRaw({ chunkSize: BLOCK_BYTES }), () => {});
    let [checksum, done] = [0, 0];
    for await (const block of blocks) {
      checksum = crc32(block, checksum);
      done += block.length;
      // Before the last block is handed on, as its reader need not ask for more.
      if (done >= size && checksum !== record.readUInt32LE(16)) throw damaged();
      yield block;
    }
  }
  function open(): Readable {
    if (record[8] & 1 || (method !== STORED && method !== DEFLATED))
      throw new Error(`${name} in it is encrypted, or packed by another method than deflate`);
    if (packedSize > file.size || size > MOST_DEFLATE_RATIO * packedSize) throw damaged();
    return Readable.from(unpacked(), { highWaterMark: 1 });
  }
  return { name, size, open };
}

export async function zipMembers(file: RandomAccess): Promise<ZipMember[]> {
  const members: ZipMember[] = [];
  for (let rest = await centralDirectory(file); rest.length >= 46; ) {
    const nameEnd = 46 + rest.readUInt16LE(28);
    const extraEnd = nameEnd + rest.readUInt16LE(30);
    members.push(memberOf(file, rest, rest.toString("utf8", 46, nameEnd), rest.subarray(nameEnd, extraEnd)));
    rest = rest.subarray(extraEnd + rest.readUInt16LE(32));
  }
  return members;
}
