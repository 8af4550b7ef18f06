// From a model to the bytes of its file.
import { createHash } from "node:crypto";
import type { Call, Steps } from "../engine/call";
import { derive } from "../engine/job";
import type { Model } from "../engine/model";
import { allocate } from "../native/resources";
import { CHECKSUM_AT, dataBytes, encodeHeader, type TensorEntry } from "./header";
import { piecesOf } from "./pieces";
import type { ModelSchema, Tensors } from "./schema";

export interface Contents {
  /** As JSON. */
  metadata?: string;
  resumable: boolean;
  rows: boolean;
}

/** Must be done with `bytes` once it settles. */
export type WriteAt = (bytes: Uint8Array, position: number) => void | Promise<void>;

export class Encoder implements Disposable {
  private constructor(
    private readonly model: Model,
    private readonly optionTensors: Tensors,
    private readonly tensors: TensorEntry[],
    private readonly header: Buffer,
  ) {}

  static *of(
    call: Call,
    schema: ModelSchema,
    model: Model,
    { metadata, resumable, rows }: Contents,
  ): Steps<Encoder> {
    const { kind, options, arrayOptions, scores } = schema;
    const fit = model.nSamplesSeen > 0 && schema.plan({ cols: model.cols, reopens: false, partial: true });
    const spec = {
      ...fit,
      task: "toFile",
      center: scores.center,
      keepsState: resumable,
      keepsRows: rows,
    } as const;
    using saved = yield* derive(call, options, spec, [model]);
    const optionTensors = (resumable && arrayOptions?.tensors) || {};
    const tensors = [
      ...Object.entries(saved.shapes).map(([name, shape]) => ({ name, shape })),
      ...Object.entries(optionTensors).map(([name, { shape }]) => ({ name, shape })),
    ];
    const { names, areChosen, absent, categories } = model.meaning;
    const fields = {
      kind,
      // `copy: false` is a promise about one program's buffers, which a file must not make for another.
      options: JSON.stringify({ ...(arrayOptions?.rest ?? options), copy: undefined }),
      featureNames: areChosen ? undefined : JSON.stringify(names),
      categories: JSON.stringify(categories),
      absent,
      metadata,
    };
    const header = encodeHeader({ fields, tensors });
    return new Encoder(saved.share(), optionTensors, tensors, header);
  }

  [Symbol.dispose](): void {
    this.model[Symbol.dispose]();
  }

  async writeTo(write: WriteAt): Promise<void> {
    const hash = createHash("sha256").update(this.header);
    let position = this.header.length;
    for await (const { name, first, values, bytes } of piecesOf(this.tensors)) {
      const given = this.optionTensors[name]?.data;
      if (given) values.set(given.subarray(first, first + values.length));
      else this.model.native.read(name, first, values);
      hash.update(bytes);
      await write(bytes, position);
      position += bytes.length;
    }
    const header = Buffer.from(this.header);
    header.write(hash.digest("hex"), CHECKSUM_AT);
    await write(header, 0);
  }

  async toBuffer(): Promise<Buffer> {
    const size = this.header.length + dataBytes(this.tensors);
    const file = allocate(Uint8Array, size, "Use save(), which needs no copy, or resumable: false.");
    await this.writeTo((bytes, position) => file.set(bytes, position));
    return Buffer.from(file.buffer);
  }
}

/** A model file with all that further fitting needs. `modelFromBytes` is its inverse. */
export function* modelToBytes(call: Call, schema: ModelSchema, model: Model): Steps<Buffer> {
  using encoder = yield* Encoder.of(call, schema, model, { resumable: true, rows: false });
  // An abort does not cut this short, as the tensors are still being read.
  return (yield encoder.toBuffer()) as Buffer;
}
