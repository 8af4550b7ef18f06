// From a model to the bytes of its file.
import { createHash } from "node:crypto";
import type { Call, Steps } from "../engine/call";
import { type Deriver, derive } from "../engine/derive";
import { DIAGNOSIS_PREFIX, RESIDUAL_MOMENTS, RESUME_PREFIX } from "../engine/layout";
import { ModelState } from "../engine/model-state";
import { asRow } from "../input/given-arrays";
import type { Tensors } from "../native/addon";
import { allocate } from "../native/resources";
import { CHECKSUM_AT, dataBytes, encodeHeader, type TensorEntry } from "./header";
import { piecesOf } from "./pieces";
import { fileShape, type ModelSchema } from "./schema";

export interface Contents {
  /** As JSON. */
  metadata?: string;
  resumable: boolean;
}

/** Must be done with `bytes` once it settles. */
export type WriteAt = (bytes: Uint8Array, position: number) => void | Promise<void>;

/** The caller keeps the model retained while this is in use. */
export class Encoder {
  readonly #header: Buffer;
  readonly #tensors: TensorEntry[];
  /** Those that are not the model's own. */
  readonly #addedTensors: Tensors;

  constructor(
    schema: ModelSchema,
    private readonly model: ModelState,
    { metadata, resumable }: Contents,
    residualMoments?: Float64Array,
  ) {
    const { kind, arrayOptions } = schema;
    this.#addedTensors = {
      ...(resumable && arrayOptions?.tensors),
      ...(residualMoments && { [RESIDUAL_MOMENTS]: asRow(residualMoments) }),
    };
    this.#tensors = Object.entries({ ...model.shapes, ...this.#addedTensors })
      .filter(([name]) => !name.startsWith(DIAGNOSIS_PREFIX))
      .filter(([name]) => resumable || !name.startsWith(RESUME_PREFIX))
      .map(([name, shape]) => ({ name, shape: fileShape(schema, name, shape) }));
    // `copy: false` is a promise about one program's buffers, which a file must not make for another.
    const options = JSON.stringify({ ...(arrayOptions?.rest ?? schema.options), copy: undefined });
    const { names, areChosen, absent } = model.meaning;
    const featureNames = areChosen ? undefined : JSON.stringify(names);
    this.#header = encodeHeader({
      fields: { kind, options, featureNames, absent, metadata },
      tensors: this.#tensors,
    });
  }

  async writeTo(write: WriteAt): Promise<void> {
    const hash = createHash("sha256").update(this.#header);
    let position = this.#header.length;
    for await (const { name, first, values, bytes } of piecesOf(this.#tensors)) {
      const given = this.#addedTensors[name]?.data;
      if (given) values.set(given.subarray(first, first + values.length));
      else this.model.snapshot.read(name, first, values);
      hash.update(bytes);
      await write(bytes, position);
      position += bytes.length;
    }
    const header = Buffer.from(this.#header);
    header.write(hash.digest("hex"), CHECKSUM_AT);
    await write(header, 0);
  }

  async toBuffer(): Promise<Buffer> {
    const size = this.#header.length + dataBytes(this.#tensors);
    const file = allocate(Uint8Array, size, "Use save(), which needs no copy, or resumable: false.");
    await this.writeTo((bytes, position) => file.set(bytes, position));
    return Buffer.from(file.buffer);
  }
}

/** The same model, from which no training row can be read. The caller releases it. */
export function* withoutRows(
  call: Call,
  schema: ModelSchema & Deriver,
  model: ModelState,
): Steps<ModelState> {
  const spec = schema.withoutRows(model);
  if (!spec) return model.retain();
  return new ModelState(
    yield* derive(call, schema, spec, [model.snapshot], model.cols),
    model.device,
    schema,
    model.meaning,
  );
}

/** A model file with all that further fitting needs. `modelFromBytes` is its inverse. */
export function* modelToBytes(call: Call, schema: ModelSchema & Deriver, model: ModelState): Steps<Buffer> {
  const safe = yield* withoutRows(call, schema, model);
  return yield* call.waitFor(
    new Encoder(schema, safe, { resumable: true }).toBuffer().finally(() => safe.release()),
  );
}
