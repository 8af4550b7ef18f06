// One finished update: an immutable native snapshot, shared by the reads and saves that began on it.
import type { Matrix } from "./matrix";
import { addon, type Snapshot, type Tensors, unwrap } from "./native";

/** Tensors with this prefix serve only further fitting. */
export const RESUME_PREFIX = "resume.";

export class Model {
  readonly shapes: Record<string, { rows: number; cols: number }>;
  readonly nSamplesSeen: number;
  readonly cols: number;
  /** Whether `snapshot.mapRow` has been prepared. */
  mapsRows = false;
  /** The JSON saved with this very model. An update does not inherit it, as a cursor in it would be stale. */
  fileMetadata: string | undefined;
  readonly #attributes = new Map<string, Matrix<Float64Array>>();
  #holders = 1;

  constructor(
    readonly snapshot: Snapshot,
    readonly device: "cpu" | "cuda",
  ) {
    this.shapes = snapshot.shapes();
    this.nSamplesSeen = this.has("nSamplesSeen") ? this.scalar("nSamplesSeen") : 0;
    this.cols = (this.shapes.components ?? this.shapes.deviationNorms).cols;
  }

  static fromTensors(tensors: Tensors): Model {
    const snapshot = new (addon().Snapshot)();
    for (const [name, { data, rows, cols }] of Object.entries(tensors)) {
      unwrap(snapshot.append(name, rows, cols, data));
    }
    snapshot.seal();
    return new Model(snapshot, "cpu");
  }

  has(name: string): boolean {
    return Object.hasOwn(this.shapes, name);
  }

  /** False while it has seen too few rows to have attributes. */
  get isReadable(): boolean {
    return this.has("mean") || this.has("bias");
  }

  /** A fresh copy. */
  tensor(name: string): Matrix<Float64Array> {
    const { rows, cols } = this.shapes[name];
    const data = new Float64Array(rows * cols);
    this.snapshot.read(name, 0, data);
    return { data, rows, cols };
  }

  scalar(name: string): number {
    return this.tensor(name).data[0];
  }

  /** The one copy that callers see, and may write to. */
  attribute(name: string): Matrix<Float64Array> {
    const copy = this.#attributes.get(name) ?? this.tensor(name);
    this.#attributes.set(name, copy);
    return copy;
  }

  retain(): this {
    this.#holders++;
    return this;
  }

  release(): void {
    if (--this.#holders === 0) this.snapshot.release();
  }
}
