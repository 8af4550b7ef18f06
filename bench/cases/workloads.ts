import { type DataSpec, randomStart } from "../harness/data";
import type { Workload } from "./case";

/** `name` keeps the full size in a quick run, so that `--only` picks the same rows. */
export interface Shape {
  name: string;
  rows: number;
  cols: number;
  k: number;
  batch: number;
}

export function shapeMaker(quick: boolean): (rows: number, cols: number, k: number, batch?: number) => Shape {
  const shrink = (size: number, factor: number, least: number) =>
    quick ? Math.max(Math.round(size / factor), Math.min(size, least)) : size;
  return (rows, cols, k, batch = 5 * cols) => ({
    name: `${rows}x${cols}`,
    rows: shrink(rows, 32, 128),
    cols: shrink(cols, 8, 32),
    k: shrink(k, 4, 2),
    batch: shrink(batch, 8, 64),
  });
}

/** The sizes at which the targets are set. */
export function standardShapes(quick: boolean): { dense: Shape[]; binary: Shape[] } {
  const shape = shapeMaker(quick);
  return {
    dense: [
      shape(200_000, 128, 8, 1024),
      shape(65_536, 768, 64, 1024),
      shape(76_800, 768, 64, 3840),
      shape(8192, 4096, 32, 512),
      shape(200_000, 32, 4, 160),
    ],
    binary: [shape(20_000, 256, 2), shape(20_000, 512, 8), shape(5000, 512, 32)],
  };
}

export function onShape({ name, rows, cols, k }: Shape): Pick<Workload, "name" | "label" | "k"> {
  return { name, k, label: `${rows.toLocaleString("en")} × ${cols.toLocaleString("en")}, k ${k}` };
}

const spectrum = ({ rows, cols }: Shape): DataSpec => ({ kind: "spectrum", rows, cols });

// A component's error is its singular value's over the gap to the next, which can be 1e-4.
const doubleTolerances = { singularValues: 1e-9, components: 1e-5 };

export function incremental(shape: Shape, kind: "spectrum" | "noise" = "spectrum"): Workload {
  const { rows, cols, batch } = shape;
  const base = onShape(shape);
  return {
    ...base,
    label: `${base.label}, batch ${batch.toLocaleString("en")}`,
    task: { task: "incremental", batch },
    data: { kind, rows, cols },
    tolerances: doubleTolerances,
  };
}

export function pca(shape: Shape, call: "fit" | "fitSync"): Workload {
  return {
    ...onShape(shape),
    task: { task: "pca", blocking: call === "fitSync" },
    data: spectrum(shape),
    tolerances: doubleTolerances,
    flops: shape.rows * shape.cols * (shape.cols + 1),
  };
}

export function projection(shape: Shape, task: "transform" | "transformRow" | "transformEach"): Workload {
  return {
    ...onShape(shape),
    task: { task, fitRows: Math.min(shape.rows, 2 * shape.cols), stride: 61 },
    data: spectrum(shape),
    tolerances: { scores: 1e-8 },
  };
}

/** `iterations` of LogisticPCA from a random start: the time of one, or of the whole fit. */
export function logistic(shape: Shape, iterations: number, timing: "perIteration" | "whole"): Workload {
  const { rows, cols, k } = shape;
  const perIteration = timing === "perIteration";
  return {
    ...onShape(shape),
    task: { task: "logistic", start: randomStart(cols, k), iterations, perIteration },
    data: { kind: "binary", rows, cols, rank: k },
    tolerances: { W: 1e-9, b: 1e-9 },
    flops: 3 * rows * cols * (k + 1) * (k + 2) * (perIteration ? 1 : iterations),
  };
}

/** The same work on float32 embeddings, or on a variant of them. */
export function onEmbeddings(work: Workload, variant: Partial<DataSpec> = {}): Workload {
  const { rows, cols } = work.data;
  const data = { kind: "embedding", rows, cols, precision: "float32", ...variant } as DataSpec;
  return { ...work, data, flops: undefined };
}

/** A quick run tests each kind of row once. */
export const fewIfQuick = <Item>(quick: boolean, items: Item[]): Item[] => (quick ? items.slice(-1) : items);

/** For a section that mixes estimators. */
export function named(name: string, title: string, work: Workload): Workload {
  return { ...work, name, label: `${title}, ${work.label}` };
}
