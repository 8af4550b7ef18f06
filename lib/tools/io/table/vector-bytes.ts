// Vectors that are stored as their bytes: in a blob, as base64, or as Postgres writes a bytea.
import { isAnyArrayBuffer } from "node:util/types";
import type { FloatArray } from "../../../internal";
import { isStruct } from "./cells";
import { VECTOR_TYPES, type VectorType } from "./options";

/** Longer than any hash or key that serves as an id. */
const LONGEST_ID_BYTES = 64;

const isBytea = (text: string): boolean => text.startsWith("\\x") && !/[^\da-f]/i.test(text.slice(2));

/** MIME and Postgres wrap base64 at 76 characters, and COPY writes each break as \n. */
const unbroken = (text: string): string => text.replace(/\r?\n|\\n/g, "");

/** Names such as Patient_00000001 are base64url too, and a short one may decode to likely floats. */
const isBase64 = (text: string): boolean =>
  text.length >= 40
    ? text.length % 4 !== 1 && !(/[^A-Za-z\d+/=]/.test(text) && /[^\w=-]/.test(text)) && !/=[^=]/.test(text)
    : text.length % 4 === 0 && !/[^A-Za-z\d+/=]|=[^=]/.test(text);

/** Words, hexadecimal hashes and DNA are base64 too, so it must be at least 12 characters in both cases. */
export const isEncoded = (text: string): boolean =>
  text.length >= 12 &&
  (isBytea(text) || (isBase64(unbroken(text)) && /[a-z]/.test(text) && /[A-Z]/.test(text)));

/** The bytes of a Buffer, of an ArrayBuffer, or of what JSON makes of a Buffer. */
export function blobIn(value: unknown): Uint8Array | undefined {
  if (value instanceof Uint8Array) return value;
  if (isAnyArrayBuffer(value)) return new Uint8Array(value);
  return isStruct(value) && value.type === "Buffer" && Array.isArray(value.data)
    ? Uint8Array.from(value.data)
    : undefined;
}

/** Any other text is a blob that happened to be valid UTF-8, if the column `hasBlobs`. */
export function bytesOf(cell: unknown, hasBlobs: boolean): Uint8Array | undefined {
  if (cell instanceof Uint8Array) return cell;
  if (typeof cell !== "string") return undefined;
  if (hasBlobs) return Buffer.from(cell);
  if (isBytea(cell)) return Buffer.from(cell.slice(2), "hex");
  const text = unbroken(cell);
  return isBase64(text) ? Buffer.from(text, "base64") : undefined;
}

/** With the lowest byte first. */
export function decodeVector(bytes: Uint8Array | undefined, type: VectorType): ArrayLike<number> | undefined {
  const Numbers = VECTOR_TYPES[type] as new (buffer: ArrayBuffer) => FloatArray;
  // The copy is aligned.
  return bytes && bytes.length % VECTOR_TYPES[type].BYTES_PER_ELEMENT === 0
    ? new Numbers(new Uint8Array(bytes).buffer)
    : undefined;
}

/** Other bytes, read as floats, are mostly vast or tiny. */
function areMeasurements(vectors: readonly (ArrayLike<number> | undefined)[]): boolean {
  const sizes = vectors.flatMap((vector) => Array.from(vector ?? [Number.POSITIVE_INFINITY], Math.abs));
  const usual = sizes.filter((size) => size > 1e-10 && size < 1e6).length;
  return usual > 0 && usual >= 0.95 * sizes.filter((size) => size > 0).length;
}

export interface EncodedColumn {
  hasBlobs: boolean;
  /** Of each vector. */
  bytes: number;
  /** Undefined if it looks like a vector, but only the user can say of what. */
  type?: VectorType;
}

/** What a column's first values are, if they look like vectors. `isAskedFor` if an option names the column. */
export function encodedColumn(
  values: readonly unknown[],
  given: VectorType | undefined,
  isAskedFor: boolean,
): EncodedColumn | undefined {
  const first = values.slice(0, 20);
  const hasBlobs = first.some((value) => value instanceof Uint8Array);
  if (!hasBlobs && !first.some((value) => typeof value === "string" && isEncoded(value))) return undefined;
  const all = first.map((value) => bytesOf(value, hasBlobs));
  const bytes = all.map((each) => each?.length ?? 0).sort((a, b) => a - b)[all.length >> 1];
  const alike = all.filter((each) => each?.length === bytes);
  const type = given ?? "float32";
  const isFloats =
    type.startsWith("float") && bytes >= 8 && areMeasurements(alike.map((each) => decodeVector(each, type)));
  // A few rows of another length are faults in a column of floats, and the rule in a column of other data.
  const isRegular = alike.length === all.length || (isFloats && 2 * alike.length > all.length);
  if (!isRegular) return undefined;
  // Tokens, long names and lines of words are base64 only by its looser rules.
  const isLoose =
    !hasBlobs && first.some((value) => !isBytea(String(value)) && /[-_\n\\]/.test(String(value)));
  const isLong = bytes > LONGEST_ID_BYTES && alike.length > 1 && !(isLoose && !given);
  if (given) {
    const isVector = isFloats || isLong || isAskedFor || (hasBlobs && type.endsWith("int8"));
    return isVector ? { hasBlobs, bytes, type } : undefined;
  }
  // Services send base64 of float32. A blob could be anything.
  const isEvident = isFloats && bytes * alike.length >= 32 && bytes >= 12;
  if (isEvident && !hasBlobs) return { hasBlobs, bytes, type };
  return isEvident || isLong ? { hasBlobs, bytes } : undefined;
}
