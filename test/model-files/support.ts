import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const scratch = mkdtempSync(join(tmpdir(), "pca-native-models-"));
afterAll(() => rmSync(scratch, { recursive: true }));

export const newFolder = () => mkdtempSync(join(scratch, "folder-"));
export const newPath = () => join(newFolder(), "model.safetensors");

// A reader and a writer that follow docs/model-files.md, and share nothing with lib/.

export function takeApart(file: Buffer) {
  const start = 8 + Number(file.readBigUInt64LE());
  const { __metadata__: fields, ...entries } = JSON.parse(file.toString("utf8", 8, start));
  const tensors = {};
  for (const [name, { shape, data_offsets: offsets }] of Object.entries(entries)) {
    const bytes = Uint8Array.from(file.subarray(start + offsets[0], start + offsets[1]));
    tensors[name] = { shape, values: [...new Float64Array(bytes.buffer)] };
  }
  return { fields, tensors };
}

/** Its checksum is always right. `editHeader` can make the header lie about the data. */
export function putTogether({ fields, tensors }, editHeader = (_header) => {}): Buffer {
  const header = { __metadata__: { ...fields, sha256: "0".repeat(64) } };
  const values = [];
  for (const [name, tensor] of Object.entries(tensors)) {
    const begin = 8 * values.length;
    header[name] = {
      dtype: "F64",
      shape: tensor.shape,
      data_offsets: [begin, 8 * values.push(...tensor.values)],
    };
  }
  editHeader(header);
  const json = Buffer.from(JSON.stringify(header));
  const [length, padding] = [Buffer.alloc(8), Buffer.alloc(-json.length & 7, " ")];
  length.writeBigUInt64LE(BigInt(json.length + padding.length));
  const file = Buffer.concat([length, json, padding, new Uint8Array(Float64Array.from(values).buffer)]);
  file.write(createHash("sha256").update(file).digest("hex"), file.indexOf("0".repeat(64)));
  return file;
}

export function edited(file: Buffer, edit): Buffer {
  const parts = takeApart(file);
  edit(parts);
  return putTogether(parts);
}
