import { extname } from "node:path";
import type { Command } from "commander";
import { type AffineMap, safetensorsHeader, usageError } from "../../../internal";
import { loadModel } from "../inputs";
import { toOnnx } from "../onnx";
import { checkDistinct, Output } from "../output";

function toSafetensors(
  { weights, offset, normalize }: AffineMap,
  metadata: Record<string, string>,
): Uint8Array {
  const tensors = [
    { name: "weights", shape: [weights.rows, weights.cols] },
    { name: "offset", shape: [weights.rows] },
  ];
  const header = safetensorsHeader({ fields: { normalize: String(normalize), ...metadata }, tensors });
  return Buffer.concat([header, Buffer.from(weights.data.buffer), Buffer.from(offset.buffer)]);
}

const FORMATS = new Map<string, (...given: Parameters<typeof toOnnx>) => Uint8Array | Promise<Uint8Array>>([
  [".onnx", toOnnx],
  [".safetensors", toSafetensors],
]);

export function addExport(program: Command, signal: AbortSignal): void {
  program
    .command("export")
    .description("write a model's transform for other runtimes")
    .argument("<model>", "a model file, or - for standard input")
    .requiredOption("-o, --output <file>", "an .onnx or .safetensors file")
    .addHelpText("after", "\nExamples:\n  pca-native export embeddings.model -o embeddings.onnx")
    .action(async (path: string, { output }: { output: string }) => {
      const encode = FORMATS.get(extname(output).toLowerCase());
      if (!encode) throw usageError("name an .onnx or .safetensors file with -o.");
      checkDistinct([path], [output]);
      const model = await loadModel(path, { device: "cpu" }, signal);
      if (!("affineMap" in model))
        throw usageError(`export needs a PCA or an IncrementalPCA, but this is a ${model.family.name}.`);
      const { featureNames } = model;
      const file = await Output.open(output);
      await file.write(
        await encode(model.affineMap(), featureNames ? { featureNames: JSON.stringify(featureNames) } : {}),
      );
      signal.throwIfAborted();
      await Output.commit([file]);
    });
}
