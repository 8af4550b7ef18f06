// From a file to the estimator that was saved.
import { open } from "node:fs/promises";
import { types } from "node:util";
import { Call, type Steps } from "../call";
import { type CommonOptions, commonRules, type Device, type EstimatorOptions } from "../common-options";
import { startJob } from "../device";
import { PcaError } from "../errors";
import { type Estimator, internalsOf, type Kind } from "../estimator";
import { optional, parseOptions, type Rules } from "../options";
import { type ByteSource, bytesSource, Decoder, wrongKind } from "./decode";
import { badFile, parseJson } from "./header";
import { withFile } from "./replace-file";
import { toPath } from "./save";

/** A path, a `file:` URL, or the file's bytes. */
export type ModelFile = string | URL | Uint8Array | ArrayBuffer;

/** Each replaces the saved option. */
export type LoadOptions = Pick<EstimatorOptions, "device" | "threads">;

type Classes<Loaded> = Partial<Record<Kind, new (options: object) => Loaded>>;

const rules: Rules<LoadOptions> = { device: optional(commonRules.device), threads: commonRules.threads };

/** Starts an empty job in the background, as `devices()` would block while CUDA loads. */
function* usableDevice(call: Call, options: CommonOptions): Steps<Device> {
  if (!options.device.startsWith("cuda")) return options.device;
  try {
    const work = { cols: 1, rows: 0, flopsPerRow: 0, models: [] };
    const job = yield* startJob(
      call,
      { ...options },
      { ...work, settings: { task: "incremental", solver: "auto" } },
    );
    yield* job.close(true);
    return options.device;
  } catch (error) {
    if (error instanceof PcaError && error.code.startsWith("ERR_DEVICE_")) return "auto";
    throw error;
  }
}

async function restore<Loaded extends Estimator>(
  classes: Classes<Loaded>,
  source: ByteSource,
  { device, threads }: LoadOptions,
): Promise<Loaded> {
  const decoder = await Decoder.open(source);
  const { kind = "", options = "", metadata } = decoder.header.fields;
  const Class = Object.hasOwn(classes, kind) ? classes[kind as Kind] : undefined;
  if (!Class) throw wrongKind(kind, Object.keys(classes));
  const saved = parseJson(options, "options") as object;
  const parsedMetadata = metadata === undefined ? undefined : parseJson(metadata, "metadata");
  let recipe: ReturnType<typeof internalsOf>["recipe"];
  try {
    ({ recipe } = internalsOf(new Class(saved)));
  } catch (cause) {
    throw badFile(`its options are damaged, or from a newer pca-native. ${(cause as Error).message}`, cause);
  }

  const model = await decoder.readModel(recipe);
  try {
    const [W, b] = [decoder.given.get("init.W"), decoder.given.get("init.b")];
    const call = new Call(false);
    const estimator = new Class({
      ...saved,
      ...(W && b && { init: { W: { data: W, rows: b.length, cols: W.length / b.length }, b } }),
      copy: true,
      device: device ?? (await call.run(usableDevice(call, recipe.options))),
      threads: threads ?? recipe.options.threads,
    });
    model.fileMetadata = metadata;
    internalsOf(estimator).timeline.replace(model.retain());
    internalsOf(estimator).setMetadata(parsedMetadata);
    return estimator;
  } finally {
    model.release();
  }
}

/** Loads a file whose kind is one of `classes`. */
export async function loadOneOf<Loaded extends Estimator>(
  classes: Classes<Loaded>,
  file: ModelFile,
  options: LoadOptions | undefined,
): Promise<Loaded> {
  const overrides = parseOptions("load", rules, options);
  if (types.isUint8Array(file)) return restore(classes, bytesSource(file), overrides);
  if (types.isAnyArrayBuffer(file)) {
    // No view can be made of a detached buffer.
    const bytes = file.byteLength > 0 ? new Uint8Array(file) : new Uint8Array();
    return restore(classes, bytesSource(bytes), overrides);
  }
  const path = toPath(file, "a path, a file: URL, a Uint8Array or an ArrayBuffer");
  return withFile(open(path, "r"), async (handle) => {
    const status = await handle.stat();
    // A pipe has no size to check the header against until it ends.
    if (status.isFIFO()) return restore(classes, bytesSource(await handle.readFile()), overrides);
    const read: ByteSource["read"] = async (into, position) =>
      (await handle.read(into, 0, into.length, position)).bytesRead;
    return restore(classes, { size: status.size, read }, overrides);
  });
}
