import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "../../scripts/toolchain/run";
import { newFolder } from "../model-files/support";

/** A page's code blocks, as one program. */
export function codeOf(page) {
  const guide = readFileSync(join(projectRoot, "docs", page), "utf8");
  return [...guide.matchAll(/^```[jt]s\n(.*?)^```$/gms)].map(([, code]) => code).join("\n");
}

/** Runs a guide's code as one program among `files`, and gives the JSON that `ending` prints last. */
export function runGuide(page, files: Record<string, string>, ending) {
  const cwd = newFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(projectRoot, join(cwd, "node_modules", "pca-native"));
  symlinkSync(join(projectRoot, "node_modules", "usearch"), join(cwd, "node_modules", "usearch"));
  const input = `${codeOf(page)}\n${ending}`;
  const output = execFileSync(process.execPath, ["--input-type=module"], { cwd, input, encoding: "utf8" });
  return JSON.parse(output.trimEnd().split("\n").at(-1));
}
