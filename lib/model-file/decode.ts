// From the bytes of a file to a model. Nothing in them is trusted.
import { createHash, type Hash } from "node:crypto";
import { RESIDUAL_MOMENTS } from "../engine/layout";
import { ModelState } from "../engine/model-state";
import { type PcaError, show } from "../errors";
import { addon, type Tensors, unwrap } from "../native/addon";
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
import {
  checkResidualMoments,
  checkRowCount,
  checkShapes,
  findBadValue,
  type ModelSchema,
  readMeaning,
} from "./schema";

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

async function fill<Bytes extends Uint8Array>(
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

  /** The caller releases it. */
  async readModel(schema: ModelSchema): Promise<ModelState> {
    const { source, hash } = this;
    const { tensors } = this.header;
    const lengths = checkShapes(schema, tensors);
    requireMemory(source.size, "Load it where there is more, or save it with resumable: false.");
    const snapshot = new (addon().Snapshot)();
    try {
      let position = source.size - dataBytes(tensors);
      let badValue: Error | undefined;
      for await (const { name, shape, first, values, bytes } of piecesOf(tensors)) {
        hash.update(await fill(source, bytes, position));
        position += bytes.length;
        badValue ??= findBadValue(schema, name, values);
        const [rows, cols] = [shape.at(-2) ?? 1, shape.at(-1) ?? 1];
        if (schema.arrayOptions?.names.includes(name)) {
          this.optionTensors[name] ??= { data: new Float64Array(rows * cols), rows, cols };
          this.optionTensors[name].data.set(values, first);
        } else unwrap(snapshot.append(name, rows, cols, values));
      }
      if (hash.digest("hex") !== this.checksum) throw damaged("its checksum does not match");
      if (badValue) throw badValue;
      // Formats 1 to 3 have them in the header.
      const { residualMoments } = this.header.fields;
      if (residualMoments !== undefined) {
        const moments = checkResidualMoments(parseJson(residualMoments, "residualMoments"));
        unwrap(snapshot.append(RESIDUAL_MOMENTS, 1, moments.length, moments));
      }
      snapshot.seal();
      const model = new ModelState(snapshot, "cpu", schema, readMeaning(this.header.fields, lengths.d));
      if (model.has(RESIDUAL_MOMENTS)) checkResidualMoments([...model.attribute(RESIDUAL_MOMENTS).data]);
      checkRowCount(schema, model, lengths.n);
      return model;
    } catch (error) {
      snapshot.release();
      throw error;
    }
  }
}

export function wrongKind(found: unknown, wanted: string[]): PcaError {
  return badFile(
    `it holds a model of kind ${show(found)}, not ${wanted.map(show).join(" or ")}. ` +
      (wanted.length === 1 ? "The function load() takes any kind." : "Upgrade pca-native."),
  );
}

/** The model in a file's bytes, which must suit this schema; the file's own options are not read. */
export async function modelFromBytes(schema: ModelSchema, bytes: Uint8Array): Promise<ModelState> {
  const decoder = await Decoder.open(bytesSource(bytes));
  const { kind } = decoder.header.fields;
  if (kind !== schema.kind) throw wrongKind(kind, [schema.kind]);
  return decoder.readModel(schema);
}
