import { addAbortSignal } from "node:stream";
import { buffer } from "node:stream/consumers";
import { type AnyEstimator, type LoadOptions, load, type Message } from "../../internal";
import { type ModelRequirements, openForModel } from "../io/table/checked";
import type { OpenTable, Reading } from "../io/table/table";
import type { Terminal } from "./terminal";

export interface TableRequest
  extends ModelRequirements,
    Pick<Reading, "options" | "optionalLabels" | "keepsLabels" | "expected" | "usualAbsent" | "dropsEmpty"> {
  terminal: Terminal;
  signal: AbortSignal;
}

export function displayName(path: string): string {
  return path === "-" ? "standard input" : path;
}

/** The features that a file must have for this model, which messages call `owner`. */
export function expectedBy(model: AnyEstimator, owner: string): Reading["expected"] {
  return { owner, count: model.nFeaturesIn, names: model.featureNames, categories: model.categories };
}

/** Opens a file, or standard input for "-", as a table whose every cell suits the model. */
export function openChecked(path: string, { terminal, signal, ...how }: TableRequest): Promise<OpenTable> {
  const name = displayName(path);
  const notify = (notice: Message): void => terminal.notify(notice, name);
  const from = path === "-" ? addAbortSignal(signal, process.stdin) : path;
  return openForModel(from, { ...how, name, notify }, signal);
}

/** Loads a model file, or standard input for "-". */
export async function loadModel(
  path: string,
  options: LoadOptions,
  signal: AbortSignal,
): Promise<AnyEstimator> {
  return load(path === "-" ? await buffer(addAbortSignal(signal, process.stdin)) : path, options);
}
