// Codes beside Faiss's at equal bytes: recall@10 by cosine, and speed.
// Usage: npx tsx bench/codes.ts
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Codes, Matrix } from "../lib";
import { embeddingPeerPython } from "../scripts/toolchain/environments";
import { main } from "../scripts/toolchain/run";
import { embeddingNames, loadEmbeddingMatrix } from "./data/embeddings";
import { table } from "./harness/markdown";
import { loadPackage } from "./locations";

const { PCA } = loadPackage();
const ROWS = 30_000;
const figure = (value: number): string => value.toFixed(3);

async function medianSeconds(work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < 9; run++) {
    const start = performance.now();
    await work();
    times.push((performance.now() - start) / 1000);
  }
  return times.sort((a, b) => a - b)[4];
}

async function compare(X: Matrix<Float32Array>, bytes: number, folder: string): Promise<string[]> {
  const { trials } = await PCA.selectForSearch(X, { metric: "cosine", bytes });
  const largest = (codes?: Codes) =>
    trials.filter((trial) => trial.codes === codes).sort((a, b) => b.bytes - a.bytes)[0];
  const [int8, bits] = await Promise.all(
    (["int8", "bits"] as const).map((codes) => new PCA(largest(codes).options).fit(X)),
  );
  writeFileSync(join(folder, "rows.f32"), X.data);
  writeFileSync(join(folder, "int8.bin"), (await int8.transform(X, { codes: "int8" })).data);
  writeFileSync(join(folder, "bits.bin"), (await bits.transform(X, { codes: "bits" })).data);
  const seconds = await medianSeconds(() => int8.transform(X, { codes: "int8" }));
  const args = ["-B", join(__dirname, "peers", "codes.py"), folder, `${X.cols}`, `${bytes}`];
  const judged = JSON.parse(execFileSync(embeddingPeerPython(), args, { encoding: "utf8" }));
  const recalls = [largest().recall, judged.int8, judged.sq8, judged.bits, judged.itq];
  return [`${bytes}`, ...recalls.map(figure), `${(judged.seconds / seconds).toFixed(1)}×`];
}

main(async () => {
  const folder = mkdtempSync(join(tmpdir(), "pca-native-codes-"));
  const lines: string[][] = [];
  try {
    for (const name of embeddingNames) {
      const { data, cols } = await loadEmbeddingMatrix(name, "usual");
      const X = { data: data.subarray(0, ROWS * cols), rows: ROWS, cols };
      for (const bytes of [144, 36]) lines.push([name, ...(await compare(X, bytes, folder))]);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  console.log(
    table(
      ["Data", "Bytes", "Floats", "int8", "Faiss's PCAR, SQ8", "Bits", "Faiss's ITQ", "Speed of int8"],
      lines,
    ),
  );
});
