// One finished update, or another task's result: native tensors that never change.

import type { CommonOptions } from "../input/common-options";
import type { Absent, Matrix } from "../input/matrix";
import type { ColumnMeaning } from "../input/view";
import type { Failure, NativeModel, Reader } from "../native/addon";
import type { ApplySpec } from "../native/tasks";

/** What the engine asks of the options that a model is used under. */
export interface Applier {
  readonly options: CommonOptions;
  applySpec(method: string): ApplySpec;
}

/** Whoever makes or shares one disposes of it, as with `using`. The last of them frees the tensors. */
export class Model implements Disposable {
  /** As in a file, where a vector has one axis and a scalar none. */
  readonly shapes: Record<string, number[]>;
  readonly cols: number;
  /** False while it has seen too few rows to have attributes. */
  readonly isFitted: boolean;
  /** Why partialFit and merge cannot go on from it, if they cannot. */
  readonly notResumable: Failure | undefined;
  /** Set once it is an estimator's. */
  configuration!: Applier;
  meaning: ColumnMeaning = {};
  /** The JSON saved with this very model. An update does not inherit it, as a cursor in it would be stale. */
  fileMetadata: string | undefined;
  /** By the form of the rows and the method, once that has been called. */
  readonly readers: Record<Absent | "wide" | "narrow", Record<string, Reader>> = {
    wide: {},
    narrow: {},
    zero: {},
    missing: {},
  };
  readonly #attributes = new Map<string, Matrix<Float64Array>>();
  #owners = 1;

  constructor(
    readonly native: NativeModel,
    public device: "cpu" | "cuda",
  ) {
    ({
      shapes: this.shapes,
      cols: this.cols,
      isFitted: this.isFitted,
      notResumable: this.notResumable,
    } = native.describe());
  }

  get nSamplesSeen(): number {
    return this.has("nSamplesSeen") ? this.scalar("nSamplesSeen") : 0;
  }

  get nComponents(): number {
    return this.shapes.components[0];
  }

  /** How many components its reference has, if it is aligned. */
  get referenceComponents(): number | undefined {
    return this.shapes["reference.weights"]?.[0];
  }

  has(name: string): boolean {
    return Object.hasOwn(this.shapes, name);
  }

  /** Copied once, so whoever is given it may write to it. */
  attribute(name: string): Matrix<Float64Array> {
    let copy = this.#attributes.get(name);
    if (!copy) {
      const [rows, cols] = [this.shapes[name].at(-2) ?? 1, this.shapes[name].at(-1) ?? 1];
      copy = { data: new Float64Array(rows * cols), rows, cols };
      this.native.read(name, 0, copy.data);
      this.#attributes.set(name, copy);
    }
    return copy;
  }

  /** The same for a tensor of what `derive` gives. */
  computed(name: string, derive: () => Model): Matrix<Float64Array> {
    if (!this.#attributes.has(name)) {
      using derived = derive();
      this.#attributes.set(name, derived.attribute(name));
    }
    return this.attribute(name);
  }

  scalar(name: string): number {
    return this.attribute(name).data[0];
  }

  share(): this {
    this.#owners++;
    return this;
  }

  [Symbol.dispose](): void {
    if (--this.#owners === 0) this.native.release();
  }
}
