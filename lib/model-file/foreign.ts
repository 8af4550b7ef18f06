// The arrays of a PCA that Python saved as safetensors. docs/model-files.md has the recipe.
import { show } from "../errors";
import { allocate } from "../native/resources";
import { type ByteSource, fill } from "./decode";
import { areSizes, badFile, damaged, sizeOf } from "./header";

const NAMES = ["components", "mean", "explainedVariance", "scale"];
const TYPES = new Map<unknown, Float64ArrayConstructor | Float32ArrayConstructor>([
  ["F64", Float64Array],
  ["F32", Float32Array],
]);
const MOST_HEADER_BYTES = 1 << 16;

type Entries = Record<string, Record<string, unknown> | null>;

async function headerOf(source: ByteSource): Promise<[entries: Entries, dataStart: number] | undefined> {
  const head = await fill(source, Buffer.alloc(Math.min(source.size, MOST_HEADER_BYTES)), 0);
  const start = head.length > 8 ? 8 + Number(head.readBigUInt64LE()) : Infinity;
  if (start > head.length) return undefined;
  try {
    return [{ ...JSON.parse(head.toString("utf8", 8, start)) }, start];
  } catch {
    return undefined;
  }
}

/** What `PCA.from` takes. Undefined if the file holds anything else, as each of ours does. */
export async function foreignArrays(source: ByteSource): Promise<object | undefined> {
  const [{ __metadata__: fields, ...entries }, start] = (await headerOf(source)) ?? [{} as Entries, 0];
  if (fields?.sha256 || !entries.components || Object.keys(entries).some((name) => !NAMES.includes(name)))
    return undefined;
  const whiten = String(fields?.whiten).toLowerCase();
  if (whiten !== "true" && whiten !== "false")
    throw badFile(
      'it does not say whether its scores are whitened. Save it with metadata={"whiten": str(pca.whiten)}.',
    );
  const arrays: Record<string, unknown> = { whiten: whiten === "true", center: "mean" in entries };
  for (const [name, entry] of Object.entries(entries)) {
    const { dtype, shape, data_offsets: offsets } = entry ?? {};
    const Type = TYPES.get(dtype);
    if (!Type || !areSizes(shape) || !areSizes(offsets))
      throw badFile(`its tensor ${show(name)} is no array of float32 or float64.`);
    const bytes = sizeOf(shape) * Type.BYTES_PER_ELEMENT;
    if (offsets[1] !== offsets[0] + bytes || start + offsets[1] > source.size)
      throw damaged(`its tensor ${show(name)} does not lie where its shape puts it`);
    const { buffer } = await fill(
      source,
      allocate(Uint8Array, bytes, "Keep fewer components."),
      start + offsets[0],
    );
    const data = new Type(buffer as ArrayBuffer);
    arrays[name] = name === "components" ? { data, shape } : data;
  }
  return arrays;
}
