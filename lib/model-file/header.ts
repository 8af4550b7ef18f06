// The safetensors header of a model file. docs/model-files.md describes the format, which is permanent.
import { PcaError, show } from "../errors";

const NEWEST = 4;
const VERSIONS = [1, 2, 3, NEWEST];

const LENGTH_BYTES = 8;
/** Safetensors readers refuse a longer header. */
const MOST_HEADER_BYTES = 100_000_000;
const BLANK_CHECKSUM = "0".repeat(64);
/** Every version starts its header like this, so a file is recognised before any length in it is used. */
const OPENING = /^\{"__metadata__":\{"format":"pca-native","version":"(\d{1,9})"/;
const BEFORE_CHECKSUM = VERSIONS.map(
  (version) => `{"__metadata__":{"format":"pca-native","version":"${version}","sha256":"`,
);
export const CHECKSUM_AT = LENGTH_BYTES + BEFORE_CHECKSUM[0].length;
export const PREAMBLE_BYTES = CHECKSUM_AT + BLANK_CHECKSUM.length;

export interface TensorEntry {
  name: string;
  shape: number[];
}

export interface Header {
  /** The entries of `__metadata__` after the checksum. */
  fields: Record<string, string | undefined>;
  /** In the order of their data. */
  tensors: TensorEntry[];
}

export const badFile = (problem: string, cause?: unknown): PcaError =>
  new PcaError("ERR_BAD_MODEL_FILE", `This model file cannot be loaded: ${problem}`, { cause });

export const damaged = (symptom: string, cause?: unknown): PcaError =>
  badFile(`${symptom}. It was cut short or altered. Copy or save it again.`, cause);

export const sizeOf = (shape: number[]): number => shape.reduce((size, length) => size * length, 1);

export const dataBytes = (tensors: TensorEntry[]): number =>
  tensors.reduce((bytes, { shape }) => bytes + 8 * sizeOf(shape), 0);

/** All that comes before the data, with zeros for the checksum. */
export const encodeHeader = ({ fields, tensors }: Header): Buffer =>
  safetensorsHeader({
    fields: { format: "pca-native", version: `${NEWEST}`, sha256: BLANK_CHECKSUM, ...fields },
    tensors,
  });

/** Of any file of doubles. */
export function safetensorsHeader({ fields, tensors }: Header): Buffer {
  const entries: Record<string, unknown> = { __metadata__: fields };
  let end = 0;
  for (const { name, shape } of tensors) {
    const begin = end;
    end += 8 * sizeOf(shape);
    entries[name] = { dtype: "F64", shape, data_offsets: [begin, end] };
  }
  const json = JSON.stringify(entries);
  // Padded with spaces, so that the doubles are aligned.
  const length = Math.ceil(Buffer.byteLength(json) / 8) * 8;
  if (length > MOST_HEADER_BYTES) {
    throw new PcaError(
      "ERR_LIMIT_EXCEEDED",
      `The file's header needs ${length} bytes, but may have ${MOST_HEADER_BYTES}. Save less metadata.`,
    );
  }
  const bytes = Buffer.alloc(LENGTH_BYTES + length, " ");
  bytes.writeBigUInt64LE(BigInt(length));
  bytes.write(json, LENGTH_BYTES);
  return bytes;
}

/** Where the data starts, given the file's first PREAMBLE_BYTES or all that it has. */
export function findData(preamble: Buffer, fileBytes: number): number {
  if (fileBytes === 0) throw badFile("it is empty.");
  const opening = preamble.toString("latin1", LENGTH_BYTES);
  const version = OPENING.exec(opening)?.[1];
  if (version === undefined) {
    if (opening && BEFORE_CHECKSUM.some((start) => start.startsWith(opening)))
      throw damaged(`it has only ${fileBytes} bytes`);
    throw badFile(
      opening.startsWith('{"')
        ? "it looks like safetensors, but pca-native did not write it, or it was rewritten since. " +
            "A PCA fitted elsewhere must hold only components, mean, explainedVariance and scale, or go through PCA.from."
        : `it starts with ${show(preamble.toString("latin1", 0, 16))}, so save() or toBuffer() did not write it.`,
    );
  }
  if (Number(version) > NEWEST) {
    throw badFile(
      `it has format version ${version}, but this release reads up to ${NEWEST}. Upgrade pca-native.`,
    );
  }
  const length = Number(preamble.readBigUInt64LE());
  const start = LENGTH_BYTES + length;
  if (start > fileBytes) throw damaged(`its header needs ${start} bytes, but it has ${fileBytes}`);
  const opensWell = BEFORE_CHECKSUM.some((text) => opening.startsWith(text));
  if (!opensWell || start < PREAMBLE_BYTES || length > MOST_HEADER_BYTES) {
    throw damaged("its header starts wrongly");
  }
  return start;
}

/** Blanks the checksum in a header, as it was when it was computed, and returns it. */
export function takeChecksum(header: Buffer): string {
  const checksum = header.toString("latin1", CHECKSUM_AT, PREAMBLE_BYTES);
  header.write(BLANK_CHECKSUM, CHECKSUM_AT);
  return checksum;
}

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw damaged(`its ${what} cannot be read as JSON`, cause);
  }
}

export const areSizes = (list: unknown): list is number[] =>
  Array.isArray(list) && list.length <= 2 && list.every((size) => Number.isSafeInteger(size) && size >= 0);

/** The tensors that it returns fill the rest of the file exactly. */
export function decodeHeader(bytes: Buffer, fileBytes: number): Header {
  const { __metadata__: fields, ...entries } = parseJson(
    bytes.toString("utf8", LENGTH_BYTES),
    "header",
  ) as Record<string, Record<string, unknown> | null>;
  if (!fields || Object.values(fields).some((value) => typeof value !== "string")) {
    throw damaged("its __metadata__ is not all strings");
  }
  const tensors: TensorEntry[] = [];
  let end = 0;
  for (const [name, entry] of Object.entries(entries)) {
    const { dtype, shape, data_offsets: offsets } = entry ?? {};
    if (dtype !== "F64" || !areSizes(shape) || !areSizes(offsets)) {
      throw damaged(`its tensor ${show(name)} is not described as an array of doubles`);
    }
    if (offsets[0] !== end || offsets[1] !== end + 8 * sizeOf(shape)) {
      throw damaged(`its tensor ${show(name)} does not lie where its shape puts it`);
    }
    end = offsets[1];
    tensors.push({ name, shape });
  }
  if (bytes.length + end !== fileBytes) {
    throw damaged(`it should have ${bytes.length + end} bytes, but has ${fileBytes}`);
  }
  return { fields: fields as Header["fields"], tensors };
}
