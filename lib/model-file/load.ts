// From a file to the family, options and model that were saved.
import { open } from "node:fs/promises";
import { types } from "node:util";
import { openDevice } from "../engine/job";
import type { Model } from "../engine/model";
import type { PcaError } from "../errors";
import { type CommonOptions, commonRules, type Device, type EstimatorOptions } from "../input/common-options";
import { optional, parseOptions, type Rules } from "../input/option-rules";
import { releaseCardUser } from "../native/cuda-users";
import { type ByteSource, bytesSource, Decoder, wrongKind } from "./decode";
import { foreignArrays } from "./foreign";
import { badFile, parseJson } from "./header";
import { withFile } from "./replace-file";
import { toPath } from "./save";
import type { ModelSchema } from "./schema";

/** A path, a `file:` URL, or the file's bytes. */
export type ModelFile = string | URL | Uint8Array | ArrayBuffer;

/** Each replaces the saved option. */
export type LoadOptions = Pick<EstimatorOptions, "device" | "threads">;

interface Loadable {
  kind: string;
  /** Throws if the options are not valid. */
  configure(options: unknown): ModelSchema;
  importArrays?(arrays: object): [options: object, model: Model];
}

type Loaded<Family> = [family: Family, options: object, model: Model, metadata: unknown];

const rules: Rules<LoadOptions> = { device: optional(commonRules.device), threads: commonRules.threads };

/** A model that was saved on a card must still open on a machine without one. */
async function usableDevice(options: CommonOptions): Promise<Device> {
  if (!options.device.startsWith("cuda")) return options.device;
  try {
    await openDevice(options);
    return options.device;
  } catch (error) {
    if ((error as PcaError).code?.startsWith("ERR_DEVICE_")) return "auto";
    throw error;
  } finally {
    releaseCardUser(options);
  }
}

function withSavedOptions<Result>(use: () => Result): Result {
  try {
    return use();
  } catch (cause) {
    throw badFile(`its options are damaged, or from a newer pca-native. ${(cause as Error).message}`, cause);
  }
}

/** Before format 4, "auto" stopped at 32 components, and a file did not say so. */
function withLimitOfVersion(options: object, version: number): object {
  return version < 4 && Object(options).nComponents === "auto" ? { maxComponents: 32, ...options } : options;
}

async function restore<Family extends Loadable>(
  families: readonly Family[],
  source: ByteSource,
  { device, threads }: LoadOptions,
): Promise<Loaded<Family>> {
  const importer = families.find((each) => each.importArrays);
  const foreign = importer && (await foreignArrays(source));
  if (foreign && importer.importArrays) {
    try {
      return [importer, ...importer.importArrays({ ...foreign, device, threads }), undefined];
    } catch (cause) {
      throw badFile(`its arrays are no PCA. ${(cause as Error).message}`, cause);
    }
  }
  const decoder = await Decoder.open(source);
  const { version, kind = "", options = "", metadata } = decoder.header.fields;
  const family = families.find((each) => each.kind === kind);
  if (!family)
    throw wrongKind(
      kind,
      families.map((each) => each.kind),
    );
  const saved = withLimitOfVersion(parseJson(options, "options") as object, Number(version));
  const parsedMetadata = metadata === undefined ? undefined : parseJson(metadata, "metadata");
  const schema = withSavedOptions(() => family.configure(saved));
  using model = await decoder.readModel(schema);
  const { optionTensors } = decoder;
  const arrays = Object.keys(optionTensors).length > 0 && schema.arrayOptions?.restore(optionTensors);
  if (arrays)
    withSavedOptions(() =>
      family.configure({ ...saved, ...arrays }).plan({ cols: model.cols, reopens: false, partial: true }),
    );
  const restored = {
    ...saved,
    ...arrays,
    copy: true,
    device: device ?? (await usableDevice(schema.options)),
    threads: threads ?? schema.options.threads,
  };
  model.fileMetadata = metadata;
  return [family, restored, model.share(), parsedMetadata];
}

/** Loads a file whose kind is one of `families`. */
export async function loadOneOf<Family extends Loadable>(
  families: readonly Family[],
  file: ModelFile,
  options: LoadOptions | undefined,
): Promise<Loaded<Family>> {
  const overrides = parseOptions("load", rules, options);
  if (types.isUint8Array(file)) return restore(families, bytesSource(file), overrides);
  if (types.isAnyArrayBuffer(file)) {
    // No view can be made of a detached buffer.
    const bytes = file.byteLength > 0 ? new Uint8Array(file) : new Uint8Array();
    return restore(families, bytesSource(bytes), overrides);
  }
  const path = toPath(file, "a path, a file: URL, a Uint8Array or an ArrayBuffer");
  return withFile(open(path, "r"), async (handle) => {
    const status = await handle.stat();
    // A pipe has no size to check the header against until it ends.
    if (status.isFIFO()) return restore(families, bytesSource(await handle.readFile()), overrides);
    const read: ByteSource["read"] = async (into, position) =>
      (await handle.read(into, 0, into.length, position)).bytesRead;
    return restore(families, { size: status.size, read }, overrides);
  });
}
