// From the bytes of a file to a model. Nothing in them is trusted.
import { createHash, type Hash } from "node:crypto";
import { Call } from "../engine/call";
import { derive } from "../engine/job";
import type { Model } from "../engine/model";
import { type PcaError, show } from "../errors";
import { areCategories } from "../input/categories";
import type { ColumnMeaning } from "../input/view";
import { addon, type NativeModel, unwrap } from "../native/addon";
import { requireMemory } from "../native/resources";
import {
  badFile,
  damaged,
  dataBytes,
  decodeHeader,
  findData,
  type Header,
  PREAMBLE_BYTES,
  parseJson,
  takeChecksum,
} from "./header";
import { piecesOf } from "./pieces";
import type { ModelSchema, Tensors } from "./schema";

export interface ByteSource {
  size: number;
  /** Gives the number of bytes read, which is 0 only at the end. */
  read(into: Uint8Array, position: number): number | Promise<number>;
}

export function bytesSource(bytes: Uint8Array): ByteSource {
  return {
    size: bytes.length,
    read(into, position) {
      // The caller may have detached or shrunk it since.
      if (position + into.length > bytes.length) return 0;
      into.set(bytes.subarray(position, position + into.length));
      return into.length;
    },
  };
}

export async function fill<Bytes extends Uint8Array>(
  source: ByteSource,
  into: Bytes,
  position: number,
): Promise<Bytes> {
  for (let done = 0; done < into.length; ) {
    const count = await source.read(into.subarray(done), position + done);
    if (count === 0) throw damaged("it shrank while it was read");
    done += count;
  }
  return into;
}

const inconsistent = (problem: string): PcaError => badFile(`${problem}. Save the model again.`);

/** The names that the fit took from its input, and what an absent cell is. */
function readNames(
  { version, featureNames, absent, metadata }: Header["fields"],
  cols: number,
): ColumnMeaning {
  // Before format 4 only the command line kept it, as the whole of the metadata.
  const said = Number(version) < 4 ? /^\{"absent":"(zero|missing)"\}$/.exec(metadata ?? "")?.[1] : absent;
  if (said !== undefined && said !== "zero" && said !== "missing")
    throw inconsistent(`its absent is ${show(said)}`);
  if (featureNames === undefined) return { absent: said };
  const names = parseJson(featureNames, "featureNames");
  if (!Array.isArray(names) || names.length !== cols || names.some((name) => typeof name !== "string"))
    throw inconsistent(`its featureNames are not ${cols} names`);
  return { names: Object.freeze(names), absent: said };
}

function readMeaning(fields: Header["fields"], cols: number): ColumnMeaning {
  const meaning = readNames(fields, cols);
  if (fields.categories === undefined) return meaning;
  const categories = parseJson(fields.categories, "categories");
  if (!areCategories(categories)) throw inconsistent("its categories are not lists of levels");
  return { ...meaning, categories };
}

/** Formats 1 to 3 have them in the header. */
function readMoments({ residualMoments }: Header["fields"]): Float64Array | null {
  if (residualMoments === undefined) return null;
  const moments = parseJson(residualMoments, "residualMoments");
  if (Array.isArray(moments) && moments.every(Number.isFinite)) return Float64Array.from(moments);
  throw inconsistent("its residualMoments are no moments");
}

export class Decoder {
  /** The tensors that hold options, once `readModel` has run. */
  readonly optionTensors: Tensors = {};

  private constructor(
    private readonly source: ByteSource,
    readonly header: Header,
    private readonly hash: Hash,
    private readonly checksum: string,
  ) {}

  static async open(source: ByteSource): Promise<Decoder> {
    const preamble = await fill(source, Buffer.alloc(Math.min(PREAMBLE_BYTES, source.size)), 0);
    const bytes = Buffer.alloc(findData(preamble, source.size));
    await fill(source, bytes.subarray(preamble.copy(bytes)), preamble.length);
    const checksum = takeChecksum(bytes);
    return new Decoder(
      source,
      decodeHeader(bytes, source.size),
      createHash("sha256").update(bytes),
      checksum,
    );
  }

  async readModel(schema: ModelSchema): Promise<Model> {
    const { fields, tensors } = this.header;
    requireMemory(this.source.size, "Load it where there is more, or save it with resumable: false.");
    const native = new (addon().Model)();
    try {
      await this.#readTensors(native, schema.arrayOptions?.names ?? []);
      const { kind, options, fixedComponents, leastRows, scores, fileTerms } = schema;
      const { maxComponents = null, forgets = false, hasPosterior = null } = fileTerms;
      const spec = {
        task: "fromFile",
        kind,
        nComponents: fixedComponents ?? null,
        maxComponents,
        nameCount: options.featureNames?.length ?? null,
        leastRows,
        forgets,
        scales: scores.scale,
        hasPosterior,
        residualMoments: readMoments(fields),
      } as const;
      const call = new Call(false);
      using model = await call.run(derive(call, options, spec, [{ native, cols: 1 }]));
      const misshapen = tensors.find(
        ({ name, shape }) => model.has(name) && model.shapes[name].length !== shape.length,
      );
      if (misshapen)
        throw inconsistent(`its tensor ${show(misshapen.name)} has the shape [${misshapen.shape}]`);
      model.meaning = readMeaning(fields, model.cols);
      return model.share();
    } finally {
      native.release();
    }
  }

  async #readTensors(into: NativeModel, ofOptions: string[]): Promise<void> {
    const { source, hash } = this;
    let position = source.size - dataBytes(this.header.tensors);
    for await (const { name, shape, first, values, bytes } of piecesOf(this.header.tensors)) {
      hash.update(await fill(source, bytes, position));
      position += bytes.length;
      const [rows, cols] = [shape.at(-2) ?? 1, shape.at(-1) ?? 1];
      if (ofOptions.includes(name)) {
        this.optionTensors[name] ??= { data: new Float64Array(rows * cols), shape };
        this.optionTensors[name].data.set(values, first);
      } else unwrap(into.append(name, rows, cols, values));
    }
    if (hash.digest("hex") !== this.checksum) throw damaged("its checksum does not match");
  }
}

export function wrongKind(found: unknown, wanted: string[]): PcaError {
  return badFile(
    `it holds a model of kind ${show(found)}, not ${wanted.map(show).join(" or ")}. ` +
      (wanted.length === 1 ? "The function load() takes any kind." : "Upgrade pca-native."),
  );
}

/** The model in a file's bytes, which must suit this schema; the file's own options are not read. */
export async function modelFromBytes(schema: ModelSchema, bytes: Uint8Array): Promise<Model> {
  const decoder = await Decoder.open(bytesSource(bytes));
  const { kind } = decoder.header.fields;
  if (kind !== schema.kind) throw wrongKind(kind, [schema.kind]);
  return decoder.readModel(schema);
}
