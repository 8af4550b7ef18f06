// The header of a .npy array, and the numbers in its bytes.
import { type FloatArray, viewMatrix } from "../../../internal";
import type { ByteReader } from "../byte-reader";
import { badFile, type Reading } from "../table/table";

export interface NpyHeader {
  /** NumPy's kind and size, such as "f8". Empty for records. */
  type: string;
  itemSize: number;
  /** Whether its items are decoded to float32. */
  isSingle: boolean;
  isBigEndian: boolean;
  isFortran: boolean;
  shape: number[];
  dataOffset: number;
}

function fromHalf(buffer: ArrayBuffer): Float32Array {
  const data = new Uint16Array(buffer);
  const values = new Float32Array(data.length);
  viewMatrix({ data, shape: [1, data.length], dtype: "float16" }, { firstRow: 0 }).copyTo(values, 0, 1);
  return values;
}

/** x86's long double: a 64-bit significand, then the sign and a 15-bit exponent, padded to 16 bytes. */
function fromExtended(buffer: ArrayBuffer): Float64Array {
  const view = new DataView(buffer);
  return Float64Array.from({ length: buffer.byteLength / 16 }, (_, index) => {
    const significand = Number(view.getBigUint64(16 * index, true)) / 2 ** 63;
    const top = view.getUint16(16 * index + 8, true);
    if ((top & 0x7fff) === 0x7fff && significand !== 1) return NaN;
    if (top & 0x7fff && significand < 1)
      throw new Error("its long doubles are not x86's; save it as float64");
    return (top >> 15 ? -significand : significand) * 2 ** ((top & 0x7fff) - 16383);
  });
}

/** 64-bit integers from their halves, which is far faster than by way of BigInt. */
function fromLong(halves: Int32Array | Uint32Array): Float64Array {
  const values = new Float64Array(halves.length / 2);
  for (let index = 0; index < values.length; index++)
    values[index] = halves[2 * index + 1] * 2 ** 32 + (halves[2 * index] >>> 0);
  return values;
}

const DECODERS: Record<string, (buffer: ArrayBuffer) => FloatArray> = {
  f16: fromExtended,
  f8: (buffer) => new Float64Array(buffer),
  f4: (buffer) => new Float32Array(buffer),
  f2: fromHalf,
  i8: (buffer) => fromLong(new Int32Array(buffer)),
  u8: (buffer) => fromLong(new Uint32Array(buffer)),
  i4: (buffer) => new Float64Array(new Int32Array(buffer)),
  u4: (buffer) => new Float64Array(new Uint32Array(buffer)),
  i2: (buffer) => new Float64Array(new Int16Array(buffer)),
  u2: (buffer) => new Float64Array(new Uint16Array(buffer)),
  i1: (buffer) => new Float64Array(new Int8Array(buffer)),
  u1: (buffer) => new Float64Array(new Uint8Array(buffer)),
  b1: (buffer) => new Float64Array(new Uint8Array(buffer)),
};

export async function readNpyHeader(input: ByteReader, reading: Reading): Promise<NpyHeader> {
  const prefix = Buffer.alloc(input.head[6] === 1 ? 10 : 12);
  await input.fill(prefix);
  const bytes = Buffer.alloc(Math.min(prefix.readUIntLE(8, prefix.length - 8), 1 << 20));
  await input.fill(bytes);
  const text = bytes.toString();
  const order = /'fortran_order':\s*(True|False)/.exec(text);
  const shape = /'shape':\s*\(([\d\sL,]*)\)/.exec(text);
  if (!order || !shape) throw badFile(reading, "the .npy header is damaged.");

  const [, byteOrder, type = ""] = /'descr':\s*'([<>|=])(\w+)/.exec(text) ?? [];
  return {
    type,
    itemSize: Number(type.slice(1)),
    isSingle: type === "f2" || type === "f4",
    isBigEndian: byteOrder === ">",
    isFortran: order[1] === "True",
    shape: (shape[1].match(/\d+/g) ?? []).map(Number),
    dataOffset: prefix.length + bytes.length,
  };
}

export function checkNumeric({ type }: NpyHeader, reading: Reading): void {
  if (Object.hasOwn(DECODERS, type)) return;
  const found = type ? `of type ${type}` : "records";
  const advice = "Save it with np.save(path, X.astype(float)).";
  throw badFile(reading, `its items are ${found}, not real numbers. ${advice}`);
}

export function decode(bytes: Uint8Array<ArrayBuffer>, { type, isBigEndian }: NpyHeader): FloatArray {
  if (!isBigEndian) return DECODERS[type](bytes.buffer);
  // Reversing all the bytes swaps each item's, but also the order of the items.
  return DECODERS[type](bytes.reverse().buffer).reverse();
}
