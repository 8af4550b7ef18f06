import { addAbortSignal } from "node:stream";
import { buffer } from "node:stream/consumers";
import { load } from "../index";
import type { Model } from "../report";
import type { DeviceFlags } from "./flags";

/** Loads a model file, or standard input for "-". */
export async function loadModel(path: string, options: DeviceFlags, signal: AbortSignal): Promise<Model> {
  return load(path === "-" ? await buffer(addAbortSignal(signal, process.stdin)) : path, options);
}
