// The members of a zip archive. Failures are plain errors, to which the caller adds the file's name.
import { pipeline, Readable } from "node:stream";
import { callbackify } from "node:util";
import { crc32, createInflateRaw } from "node:zlib";
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from "yauzl";
import type { RandomAccess } from "../byte-reader";

export interface ZipMember {
  name: string;
  /** Unpacked. */
  size: number;
  open(): Readable;
}

const BLOCK_BYTES = 1 << 18;
const MAX_DEFLATE_RATIO = 1032;

const damaged = (cause?: Error): Error =>
  new Error("the zip archive (.npz, .xlsx or the like) is cut short or damaged", { cause });

/** The system's errors pass through. yauzl's own all mean a damaged archive. */
function rethrow(error: Error): never {
  throw "syscall" in error ? error : damaged(error);
}

class ArchiveReader extends RandomAccessReader {
  constructor(readonly file: RandomAccess) {
    super();
  }

  override read = callbackify((buffer: Buffer, offset: number, length: number, position: number) =>
    this.file.read(buffer.subarray(offset, offset + length), position),
  );
}

function memberOf(file: RandomAccess, zip: ZipFile, entry: Entry): ZipMember {
  const { compressedSize, uncompressedSize: size } = entry;
  const name = entry.fileNameRaw.toString();

  async function* packed(): AsyncGenerator<Buffer> {
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true }).catch(rethrow);
    for (let done = 0; done < compressedSize; done += BLOCK_BYTES) {
      const block = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, compressedSize - done));
      if ((await file.read(block, fileDataStart + done)) < block.length) throw damaged();
      yield block;
    }
  }
  // yauzl's own streams check no CRC, and inflate only 16 KB at a time.
  async function* unpacked(): AsyncGenerator<Buffer> {
    const blocks = entry.compressionMethod
      ? pipeline(packed, createInflateRaw({ chunkSize: BLOCK_BYTES }), () => {})
      : packed();
    let [checksum, done] = [0, 0];
    for await (const block of blocks) {
      checksum = crc32(block, checksum);
      done += block.length;
      // Checked before the last block is yielded, because the reader may stop there.
      if (done >= size && checksum !== entry.crc32) throw damaged();
      yield block;
    }
  }
  function open(): Readable {
    if (!entry.canDecodeFileData())
      throw new Error(`${name} in it is encrypted, or packed by another method than deflate`);
    if (compressedSize > file.size || size > MAX_DEFLATE_RATIO * compressedSize) throw damaged();
    return Readable.from(unpacked(), { highWaterMark: 1 });
  }
  return { name, size, open };
}

async function listMembers(file: RandomAccess): Promise<ZipMember[]> {
  // Decoding the names would refuse those that are unsafe as paths, but an array may have any name.
  const options = { autoClose: false, decodeStrings: false };
  const zip = await fromRandomAccessReaderPromise(new ArchiveReader(file), file.size, options);
  const members: ZipMember[] = [];
  for await (const entry of zip.eachEntry()) members.push(memberOf(file, zip, entry));
  return members;
}

export const zipMembers = (file: RandomAccess): Promise<ZipMember[]> => listMembers(file).catch(rethrow);
