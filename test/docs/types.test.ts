// The docs' programs, and the types that they rely on, under TypeScript's `strict`.
import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "../../scripts/toolchain/run";
import { newFolder } from "../model-files/support";
import { codeOf } from "./support";

const PROGRAMS = [
  "../README.md",
  "files.md",
  "embeddings.md",
  "monitoring.md",
  "recommending.md",
  "surveys.md",
];

const TYPED = `
import { LogisticPCA, PCA, ProbabilisticPCA } from "pca-native";
const single = { data: new Float32Array(6), rows: 3, cols: 2 };
export const results: Float32Array[] = [
  (await new PCA().fitTransform(single)).data,
  new PCA().transformSync([new Float32Array(2)]).data,
  (await new PCA().inverseTransform(single)).data,
  new PCA().transformRow(new Float32Array(2)),
  (await new ProbabilisticPCA().impute(single)).data,
  (await new LogisticPCA().predictProba(single)).data,
];
// @ts-expect-error Doubles do not give floats.
export const wide: Float32Array = new PCA().transformSync([[1, 2]]).data;
`;

test("they compile", () => {
  const cwd = newFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(projectRoot, join(cwd, "node_modules", "pca-native"));
  symlinkSync(join(projectRoot, "node_modules", "usearch"), join(cwd, "node_modules", "usearch"));
  const sources = [TYPED, ...PROGRAMS.map(codeOf)];
  for (const [index, source] of sources.entries())
    writeFileSync(join(cwd, `${index}.${source === TYPED ? "mts" : "mjs"}`), source);
  const compilerOptions = {
    strict: true,
    checkJs: true,
    noEmit: true,
    module: "nodenext",
    target: "esnext",
    skipLibCheck: true,
    types: ["node"],
    typeRoots: [join(projectRoot, "node_modules", "@types")],
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const { stdout, status } = spawnSync(process.execPath, [require.resolve("typescript/bin/tsc")], {
    cwd,
    encoding: "utf8",
  });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
}, 120_000);
