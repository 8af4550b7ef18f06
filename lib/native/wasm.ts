// The WebAssembly build, behind the native one's interface.
import { PcaError } from "../errors";
import type { CellSource, FloatArray } from "./arrays";
import type { Addon, Callback, DueSlice, Outcome } from "./interface";
import { type Heap, Loan } from "./wasm-heap";

export interface WasmModule extends Heap {
  startAddon(): Addon;
}

type Method = (this: unknown, ...args: unknown[]) => unknown;
/** Gives a call's arguments with the heap's copies in place of its arrays. */
type Lend<Args extends unknown[]> = (loan: Loan, ...args: Args) => unknown[];

const hasFailed = (outcome: unknown): boolean =>
  (outcome as Outcome<unknown> | undefined)?.failure !== undefined;

/** A write may take few of the rows that it is offered, and the rest would be copied in vain. */
const MOST_OFFERED_CELLS = 1 << 16;

export function wasmAddon(module: WasmModule): Addon {
  function lending<Args extends unknown[]>(method: unknown, lend: Lend<Args>): (...args: Args) => never {
    return function (this: unknown, ...args) {
      const loan = new Loan(module);
      let succeeded = false;
      try {
        const outcome = (method as Method).apply(this, lend(loan, ...args));
        succeeded = !hasFailed(outcome);
        return outcome as never;
      } finally {
        loan.end(succeeded);
      }
    };
  }

  /** With a callback, the copies must last until that is called. */
  function lendingStep<Given>(
    method: unknown,
    lend: (loan: Loan, given: Given) => unknown,
  ): (callback: Callback<never>, given: Given) => never {
    const blocking = lending(method, (loan, given: Given) => [undefined, lend(loan, given)]);
    return function (this: unknown, callback, given) {
      if (!callback) return blocking.call(this, given);
      const loan = new Loan(module);
      const done = (outcome: Outcome<never>): void => {
        loan.end(!hasFailed(outcome));
        callback(outcome);
      };
      try {
        (method as Method).call(this, done, lend(loan, given));
      } catch (error) {
        if (!(error instanceof PcaError)) throw error;
        queueMicrotask(() => done({ failure: { code: error.code, message: error.parts } }));
      }
      return undefined as never;
    };
  }

  const addon = module.startAddon();
  const [job, model] = [addon.Job.prototype, addon.Model.prototype];
  job.write = lending(job.write, (loan, left?: number, _mayBorrow?: boolean, ...cells: CellSource) =>
    left === undefined
      ? []
      : [left, false, ...loan.cells(cells, Math.ceil(MOST_OFFERED_CELLS / (cells[2] ?? 1)))],
  );
  job.advance = lendingStep(job.advance, (loan, given?: DueSlice | Float64Array) => {
    if (!given || ArrayBuffer.isView(given)) return given && loan.input(given);
    return { rows: given.rows, outputs: given.outputs.map((output) => loan.output(output)) };
  });
  model.append = lending(
    model.append,
    (loan, name: string, rows: number, cols: number, values: Float64Array) => [
      name,
      rows,
      cols,
      loan.input(values),
    ],
  );
  model.read = lending(model.read, (loan, name: string, first: number, out: Float64Array) => [
    name,
    first,
    loan.output(out),
  ]);
  model.apply = lending(
    model.apply,
    (loan, reader: number, firstRow: number, outputs: FloatArray | FloatArray[], ...cells: CellSource) => [
      reader,
      firstRow,
      [outputs].flat().map((output) => loan.output(output)),
      ...loan.cells(cells),
    ],
  );
  const newJob = lending(
    (...args: unknown[]) => Reflect.construct(addon.Job, args),
    (loan, settings: object, models: unknown) => [loan.inputsIn(settings), models],
  );
  const reason = "The WebAssembly build has no CUDA. That needs the native build, on Linux.";
  return {
    ...addon,
    Job: new Proxy(addon.Job, { construct: (_, [settings, models]) => newJob(settings, models) }),
    copyCells: lending(
      addon.copyCells,
      (loan, out: FloatArray, rows: number, threads: number, ...cells: CellSource) => [
        loan.output(out),
        rows,
        threads,
        ...loan.cells(cells),
      ],
    ),
    describeDevices: (...args) => ({
      ...addon.describeDevices(...args),
      cuda: { available: false, reason, cards: [] },
    }),
    prepareResult() {},
  };
}
