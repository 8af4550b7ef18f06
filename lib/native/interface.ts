// What the addon offers, in either build.
import type { MessageParts, PcaErrorCode } from "../errors";
import type { CellSource, Entries, FloatArray, Matrix } from "./arrays";
import type { ApplySpec, JobSettings, LatentSettings, TaskSpec } from "./tasks";

export interface Failure {
  code: PcaErrorCode;
  message: MessageParts;
  row?: number;
  column?: number;
}

export type Outcome<Value> = { value: Value; failure?: undefined } | { failure: Failure };

/** Given a callback, a step runs in the background and returns nothing. */
export type Callback<Value> = ((outcome: Outcome<Value>) => void) | undefined;

export interface Slice {
  /** The rows, or the slot of the job's inbox that holds them. */
  data: FloatArray | Entries | number;
  rows: number;
  firstRow: number;
  last: boolean;
  outputs: FloatArray[];
}

export interface Advance {
  next: "finished" | "iteration" | "pass";
  iterations: number;
}

/** Native work in steps. Only `cancel`, `abandon` and the inbox may be used while a step runs. */
export interface NativeHandle<Started = unknown> {
  start(callback: Callback<Started>): Outcome<Started>;
  /** Closes the handle too. */
  finish(callback: Callback<Snapshot>): Outcome<Snapshot>;
  close(callback: Callback<void>): Outcome<void>;
  cancel(): void;
  /** The running step no longer keeps the process alive. */
  abandon(): void;
}

/** See Inbox in binding/runtime/inbox.h. Not for use while its job reserves or closes. */
export interface NativeInbox {
  /** How many rows a slice should have. */
  inboxRows(): Outcome<number>;
  write(
    ...copy: [...from: CellSource, slot: number, firstRow: number, rows: number, threads: number]
  ): Outcome<void>;
  carryOver(slot: number, firstRow: number, fromRow: number, rows: number, threads: number): Outcome<void>;
  sendAhead(slot: number, inBackground: boolean): Outcome<void>;
}

export interface InboxRequest {
  /** An index into CELL_TYPES. */
  type: number;
  rows: number;
  slots: number;
  keptSlot: number;
  keptRows: number;
}

/** Runs a Task. `start` gives the number of rows that every slice but the last must hold a multiple of. */
export interface NativeJob extends NativeHandle<number>, NativeInbox {
  push(callback: Callback<void>, slice: Slice): Outcome<void>;
  advance(callback: Callback<Advance>): Outcome<Advance>;
  reserve(callback: Callback<void>, request: InboxRequest): Outcome<void>;
  /** Tells jobs that wait for its memory that it is not stuck. It may be used while a step runs. */
  noteMovement(): void;
  /** Asks a fit of one matrix to leave its rows on the card, if they fit. */
  keepRows(): void;
  /** As `finish` if they were kept, except that the job stays open. */
  resultIfKept(callback: Callback<Snapshot | undefined>): Outcome<Snapshot | undefined>;
  transformKeptRows(
    callback: Callback<void>,
    spec: ApplySpec,
    model: Snapshot,
    scores: FloatArray,
    rows: number,
  ): Outcome<void>;
}

export interface NextPass {
  iterations: number;
  /** What a "latentPass" task needs, or null once `finish` has the model. */
  request: Float64Array | null;
}

/** The M-steps of a fit whose passes run elsewhere. */
export interface NativeCoordinator extends NativeHandle<void> {
  /** Takes the first request, or null for a given start; after that, the statistics of each pass. */
  step(callback: Callback<NextPass>, given: Float64Array | null): Outcome<NextPass>;
}

export type Tensors = Record<string, Matrix<Float64Array>>;

export interface KeptJob {
  index: number;
  blockRows: number;
}

/** A model's immutable state in native memory. A job that was given one keeps it alive by itself. */
export interface Snapshot {
  /** Adds the next values of a tensor to a new snapshot. */
  append(name: string, rows: number, cols: number, values: Float64Array): Outcome<void>;
  seal(): void;
  shapes(): Record<string, { rows: number; cols: number }>;
  /** Fills `out` with a tensor's values from `first` on. */
  read(name: string, first: number, out: Float64Array): void;
  /** Starts a job that lasts as long as this snapshot. */
  keepJob(settings: JobSettings & ApplySpec): Outcome<KeptJob>;
  /** Pushes a slice to a kept job, on this thread. */
  apply(
    job: number,
    firstRow: number,
    rows: number,
    data: FloatArray | Entries,
    ...outputs: FloatArray[]
  ): { failure: Failure } | undefined;
  release(): void;
}

export interface CudaStatus {
  available: boolean;
  /** What is missing and how to get it. */
  reason?: string;
  /** In the order of `"cuda:N"`. */
  cards: { name: string; memoryBytes: number; computeCapability: string }[];
}

export interface Addon {
  Job: new (settings: JobSettings & TaskSpec, models: Snapshot[]) => NativeJob;
  Coordinator: new (settings: JobSettings & LatentSettings, models: []) => NativeCoordinator;
  /** Empty, until it is filled and sealed. */
  Snapshot: new () => Snapshot;
  applyWidths(spec: ApplySpec, model: Snapshot): Outcome<{ inputCols: number; outputCols: number[] }>;
  copyCells(...copy: [...from: CellSource, out: FloatArray, rows: number, threads: number]): Outcome<void>;
  /** How many sufficient statistics a latent model of k components and d columns has. */
  statisticsLength(k: number, d: number, hasRealCells: boolean): number;
  /** How many fits a "latentSelection" task makes. */
  selectionFits(candidateCount: number): number;
  describeCpu(): { blas: string; kernel: string; simd: string };
  describeCuda(): CudaStatus;
  /** Keeps what jobs set up on the cards for later ones. Each call is matched by one `releaseCuda`. */
  retainCuda(): void;
  /** Frees that in the background, unless others still retain it. */
  releaseCuda(): void;
  /** The addon calls `read` for the bytes that are free, whenever a job waits for memory. */
  readMemoryWith(read: () => number): void;
  /** Asks for huge pages under a new array that is about to be filled. */
  prepareResult(data: FloatArray): void;
}
