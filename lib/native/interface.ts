// What the addon offers, in either build.
import type { MessageParts, PcaErrorCode } from "../errors";
import type { CellSource, FloatArray } from "./arrays";
import type { ApplySpec, JobSettings, TaskSpec } from "./tasks";

export interface Failure {
  code: PcaErrorCode;
  message: MessageParts;
  row?: number;
  column?: number;
}

export type Outcome<Value> = { value: Value; failure?: undefined } | { failure: Failure };

/** Given a callback, a step runs in the background and returns nothing. */
export type Callback<Value> = ((outcome: Outcome<Value>) => void) | undefined;

export interface Started {
  device: "cpu" | "cuda";
  /** 0 where progress counts rows. */
  mostIterations: number;
  /** Why "auto" could not use the card that it wanted, if the user should hear of it. */
  fallback?: Failure;
}

/** The rows that a write took, with what must happen before the next. */
export interface Receipt {
  taken: number;
  /** The rows of the slice that `advance` must be called for. With 0 it makes room, and must end first too. */
  due?: number;
  /** Whether that step reads the caller's own memory. */
  borrows?: true;
  failure?: undefined;
}

export type Written = number | Receipt | { failure: Failure };

export interface DueSlice {
  rows: number;
  /** Where the results for these rows go. */
  outputs: FloatArray[];
  /** Stays alive until the step has ended. */
  held: unknown;
}

export interface Advanced {
  next: "finished" | "iteration" | "pass";
  iterations: number;
  /** Of a coordinator: what a "latentPass" task needs. */
  request?: Float64Array;
}

/** A task on a device, in steps. While one runs, only `cancel`, `abandon` and, beside a slice, `write` may be used. */
export interface NativeJob {
  start(callback: Callback<Started>): Outcome<Started>;
  /** `left` counts these rows and the rest of their matrix. With `mayBorrow` they outlast their step. */
  write(left: number, mayBorrow: boolean, ...cells: CellSource): Written;
  /** Ends a pass, once it gives a number. */
  write(): Written;
  advance(callback: Callback<void>, slice: DueSlice): Outcome<void>;
  /** After a pass. A coordinator is given the result of one that ran elsewhere. */
  advance(callback: Callback<Advanced>, given?: Float64Array): Outcome<Advanced>;
  /** Closes the job too. */
  finish(callback: Callback<NativeModel>): Outcome<NativeModel>;
  close(callback: Callback<void>): Outcome<void>;
  cancel(): void;
  /** The running step no longer keeps the process alive. */
  abandon(): void;
}

/** One method of one model. */
export interface Reader {
  index: number;
  cols: number;
  outputCols: number[];
  /** A read of at most so many rows, and of rows and entries together, is done sooner than it is handed to a job. */
  mostRows: number;
  mostEntries: number;
  /** How many rows one `apply` should be given. */
  sliceRows: number;
}

/** Named tensors, which never change once they are used. A job that was given them keeps them alive by itself. */
export interface NativeModel {
  /** Adds the next values of a tensor to a new model. */
  append(name: string, rows: number, cols: number, values: Float64Array): Outcome<void>;
  /** The shapes are as in a file, where a vector has one axis and a scalar none. */
  describe(): { shapes: Record<string, number[]>; cols: number; isFitted: boolean; notResumable?: Failure };
  /** Fills `out` with a tensor's values from `first` on. */
  read(name: string, first: number, out: Float64Array): void;
  reader(settings: JobSettings & ApplySpec): Outcome<Reader>;
  /** On this thread. */
  apply(
    reader: number,
    firstRow: number,
    outputs: FloatArray | FloatArray[],
    ...cells: CellSource
  ): { failure: Failure } | undefined;
  release(): void;
}

export interface CpuRates {
  /** Floating-point operations a second, in a matrix product. */
  flops: { float64: number; float32: number };
}

export interface CardRates extends CpuRates {
  /** From ordinary host memory. */
  uploadBytesPerSecond: number;
  /** To ordinary host memory. */
  downloadBytesPerSecond: number;
  /** What each further kernel adds to a run of tiny ones. */
  launchSeconds: number;
  /** To fetch one number from the card. */
  roundTripSeconds: number;
}

export interface CudaStatus {
  available: boolean;
  /** What is missing and how to get it. */
  reason?: string;
  /** In the order of `"cuda:N"`. */
  cards: { name: string; memoryBytes: number; computeCapability: string }[];
}

export interface NativeDevices {
  cpu: { blas: string; kernel: string; simd: string };
  cuda: CudaStatus;
  /** What `device: "auto"` goes by, with all the threads. `cuda` is card 0's, once it has been timed. */
  rates: { cpu?: CpuRates; cuda?: CardRates; reason?: string };
}

export interface Addon {
  Model: new () => NativeModel;
  Job: new (settings: JobSettings & TaskSpec, models: NativeModel[]) => NativeJob;
  copyCells(out: FloatArray, rows: number, threads: number, ...cells: CellSource): Outcome<void>;
  /** First times the CPU, or that and card 0, unless their rates are known. */
  describeDevices(threads: number, timed: "none" | "cpu" | "card"): NativeDevices;
  /** What jobs set up on the cards is kept for later ones, until each `true` has been matched by a `false`. */
  retainCuda(retains: boolean): void;
  /** The addon calls `read` for the bytes that are free, whenever a job waits for memory. */
  readMemoryWith(read: () => number): void;
  /** Asks for huge pages under a new array that is about to be filled. */
  prepareResult(data: FloatArray): void;
}
