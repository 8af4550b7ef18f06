// One finished update: an immutable native snapshot, shared by the calls that began on it.
import type { Matrix } from "../input/matrix";
import type { ColumnMeaning } from "../input/view";
import { addon, readTensor, type Snapshot, type Tensors, unwrap } from "../native/addon";
import { type Layout, type Stage, stageOf } from "./layout";
import type { Reader } from "./reader";

export class ModelState {
  readonly shapes: Record<string, { rows: number; cols: number }>;
  readonly nSamplesSeen: number;
  readonly cols: number;
  readonly stage: Stage;
  /** By method, once it has been called. */
  readonly readers = new Map<string, Reader>();
  /** The JSON saved with this very model. An update does not inherit it, as a cursor in it would be stale. */
  fileMetadata: string | undefined;
  readonly #attributes = new Map<string, Matrix<Float64Array>>();
  #holders = 1;

  constructor(
    readonly snapshot: Snapshot,
    readonly device: "cpu" | "cuda",
    /** The configuration that it is read, saved and updated under. */
    public layout: Layout,
    public meaning: ColumnMeaning = {},
  ) {
    this.shapes = snapshot.shapes();
    this.nSamplesSeen = this.has("nSamplesSeen") ? this.scalar("nSamplesSeen") : 0;
    this.stage = stageOf(layout, Object.keys(this.shapes));
    const [perColumn] = this.stage.tensors.filter((name) => layout.tensors[name][0].at(-1) === "d");
    this.cols = this.shapes[perColumn].cols;
  }

  static fromTensors(tensors: Tensors, layout: Layout): ModelState {
    const snapshot = new (addon().Snapshot)();
    try {
      for (const [name, { data, rows, cols }] of Object.entries(tensors)) {
        unwrap(snapshot.append(name, rows, cols, data));
      }
    } catch (error) {
      snapshot.release();
      throw error;
    }
    snapshot.seal();
    return new ModelState(snapshot, "cpu", layout);
  }

  get isAligned(): boolean {
    return this.has("reference.weights");
  }

  has(name: string): boolean {
    return Object.hasOwn(this.shapes, name);
  }

  scalar(name: string): number {
    return readTensor(this.snapshot, name).data[0];
  }

  /** The one copy that callers see, and may write to. */
  attribute(name: string): Matrix<Float64Array> {
    const copy = this.#attributes.get(name) ?? readTensor(this.snapshot, name);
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
