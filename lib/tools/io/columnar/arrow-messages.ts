// Cuts Arrow data into messages, since the library decodes only what is in memory.
import type { Bytes } from "../byte-reader";
import { badFile, type Reading } from "../table/table";
import { checkHeld } from "./columnar-limits";
import { FlatTable } from "./flatbuffer";

export const [SCHEMA, DICTIONARY] = [1, 2];

export interface ArrowMessage {
  type: number;
  header: FlatTable;
  /** The whole message, which ends in its body. */
  bytes: Uint8Array;
  body: Buffer;
}

export const cutShort = (reading: Reading): Error =>
  badFile(reading, "the Arrow data are cut short or damaged.");

function toMessage(metadata: Buffer, size: number, reading: Reading): ArrowMessage {
  const root = new FlatTable(metadata);
  const [header, bodyLength] = [root.table(2), root.number(3, 8)];
  if (!header || bodyLength < 0 || bodyLength > size) throw cutShort(reading);
  // The library makes an array as long as each vector claims to be, so these must lie within the message.
  const type = root.number(1, 1);
  const batch = type === DICTIONARY ? header.table(1) : header;
  root.vector(4, 4);
  if (type !== SCHEMA) for (const slot of [1, 2, 4]) batch?.vector(slot, 8);
  // Typed arrays need the body at a multiple of 8.
  const length = 8 * Math.ceil(metadata.length / 8);
  checkHeld(8 + length + bodyLength, 0, reading);
  const bytes = Buffer.alloc(8 + length + bodyLength, 0).fill(0xff, 0, 4);
  bytes.writeInt32LE(length, 4);
  bytes.set(metadata, 8);
  return {
    type,
    header,
    bytes: new Uint8Array(bytes.buffer),
    body: bytes.subarray(8 + length),
  };
}

/** The next message, the end-of-stream marker, or the end of the input. */
async function nextMessage(
  fill: Bytes["fill"],
  size: number,
  reading: Reading,
): Promise<ArrowMessage | "mark" | "end"> {
  const word = Buffer.alloc(4);
  let found = await fill(word);
  if (found === 0) return "end";
  // Arrow before 0.15 wrote no -1 before the length.
  if (word.readInt32LE() === -1) found = await fill(word);
  const length = word.readInt32LE();
  if (found < 4 || length < 0 || length > size) throw cutShort(reading);
  if (length === 0) return "mark";
  checkHeld(length, 0, reading);
  const metadata = Buffer.alloc(length);
  if ((await fill(metadata)) < length) throw cutShort(reading);
  const message = toMessage(metadata, size, reading);
  if ((await fill(message.body)) < message.body.length) throw cutShort(reading);
  return message;
}

/** The footer's schema as a message: a table of version, type 1 and an offset, put before the footer. */
function schemaMessage(footer: Buffer, reading: Reading): ArrowMessage {
  const root = new FlatTable(footer);
  const head = Buffer.from("100000000a000c0008000a00040000000c000000000000000000010000000000", "hex");
  head.writeUInt32LE(12 + (root.table(1)?.start ?? 0), 20);
  head.writeInt16LE(root.number(0, 2), 24);
  return toMessage(Buffer.concat([head, footer]), 0, reading);
}

async function* messagesByFooter(input: Bytes, reading: Reading): AsyncGenerator<ArrowMessage> {
  const { size, read } = await input.randomAccess(0);
  const tail = Buffer.alloc(10);
  await read(tail, Math.max(0, size - 10));
  const start = size - 10 - tail.readUInt32LE();
  if (tail.toString("latin1", 4) !== "ARROW1" || start < 8) throw cutShort(reading);
  checkHeld(3 * (size - start), 0, reading);
  const footer = Buffer.alloc(size - 10 - start);
  await read(footer, start);
  yield schemaMessage(footer, reading);

  const blocks = [2, 3].flatMap((slot) => new FlatTable(footer).structs(slot, 24));
  let end = blocks.length > 0 ? 0 : start;
  for (const block of blocks) {
    let position = Number(block.readBigUInt64LE());
    const fill = (target: Uint8Array): Promise<number> => {
      position += target.length;
      return read(target, position - target.length);
    };
    const message = await nextMessage(fill, size, reading);
    if (typeof message === "string") throw cutShort(reading);
    end = Math.max(end, position);
    yield message;
  }
  // Where files were joined, the last footer describes only as many bytes as its own file had.
  if (start - end > 128) throw badFile(reading, "the Arrow file has data that its index leaves out.");
}

export async function* arrowMessages(input: Bytes, reading: Reading): AsyncGenerator<ArrowMessage> {
  // A file is a stream between a magic number and a footer, though in polars' files the stream has no schema.
  const isFile = input.head.toString("latin1", 0, 6) === "ARROW1";
  if (isFile && (input.knownSize < Infinity || input.head.readInt32LE(8) !== -1))
    return yield* messagesByFooter(input, reading);
  if (isFile) await input.fill(Buffer.alloc(8));
  for (;;) {
    const message = await nextMessage((target) => input.fill(target), input.knownSize, reading);
    if (typeof message !== "string") yield message;
    else if (!isFile) {
      // Another stream may have been appended.
      if (message === "end") return;
    } else return checkFileEnds(input, reading);
  }
}

/** Reads past the footer, so that a pipe that is cut short or holds a second file is detected. */
async function checkFileEnds(input: Bytes, reading: Reading): Promise<void> {
  const { size, read } = await input.randomAccess(0);
  const tail = Buffer.alloc(10);
  await read(tail, Math.max(0, size - 10));
  if (tail.toString("latin1", 4) !== "ARROW1" || size - tail.readUInt32LE() > 128) throw cutShort(reading);
}
