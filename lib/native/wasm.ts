// The WebAssembly build, behind the native one's interface.
import { PcaError } from "../errors";
import type { CellSource, Entries, FloatArray } from "./arrays";
import type { Addon, Callback, Outcome, Slice } from "./interface";
import { type Heap, Loan } from "./wasm-heap";

export interface WasmModule extends Heap {
  startAddon(): Addon;
}

type Method = (this: unknown, ...args: unknown[]) => unknown;
/** Gives a call's arguments with the heap's copies in place of its arrays. */
type Lend<Args extends unknown[]> = (loan: Loan, ...args: Args) => unknown[];

const hasFailed = (outcome: unknown): boolean =>
  (outcome as Outcome<unknown> | undefined)?.failure !== undefined;

const lendRows = (loan: Loan, data: FloatArray | Entries): unknown =>
  ArrayBuffer.isView(data) ? loan.input(data) : loan.inputsIn(data);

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

  function lendingSettings<Class extends new (settings: never, models: never) => object>(
    Class: Class,
  ): Class {
    const construct = lending(
      (...args: unknown[]) => Reflect.construct(Class, args),
      (loan, settings: object, models: unknown) => [loan.inputsIn(settings), models],
    );
    return new Proxy(Class, { construct: (_, [settings, models]) => construct(settings, models) });
  }

  const addon = module.startAddon();
  const [job, coordinator, snapshot] = [addon.Job, addon.Coordinator, addon.Snapshot].map(
    ({ prototype }) => prototype,
  );
  job.push = lendingStep(job.push, (loan, slice: Slice) => ({
    ...slice,
    data: lendRows(loan, slice.data as FloatArray | Entries),
    outputs: slice.outputs.map((output) => loan.output(output)),
  }));
  coordinator.step = lendingStep(
    coordinator.step,
    (loan, given: Float64Array | null) => given && loan.input(given),
  );
  snapshot.append = lending(
    snapshot.append,
    (loan, name: string, rows: number, cols: number, values: Float64Array) => [
      name,
      rows,
      cols,
      loan.input(values),
    ],
  );
  snapshot.read = lending(snapshot.read, (loan, name: string, first: number, out: Float64Array) => [
    name,
    first,
    loan.output(out),
  ]);
  snapshot.apply = lending(
    snapshot.apply,
    (
      loan,
      kept: number,
      firstRow: number,
      rows: number,
      data: FloatArray | Entries,
      ...outputs: FloatArray[]
    ) => [kept, firstRow, rows, lendRows(loan, data), ...outputs.map((output) => loan.output(output))],
  );
  return {
    ...addon,
    Job: lendingSettings(addon.Job),
    Coordinator: lendingSettings(addon.Coordinator),
    copyCells: lending(addon.copyCells, (loan, ...args: Parameters<Addon["copyCells"]>) => {
      const [out, rows, threads] = args.slice(6) as [FloatArray, number, number];
      return [
        ...loan.cells(args.slice(0, 6) as CellSource, rows, out.length / rows),
        loan.output(out),
        rows,
        threads,
      ];
    }),
    describeCuda: () => ({
      available: false,
      reason: "The WebAssembly build has no CUDA. That needs the native build, on Linux.",
      cards: [],
    }),
    prepareResult() {},
  };
}
