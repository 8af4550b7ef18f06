import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const PROGRAM = join(__dirname, "..", "..", "dist", "tools", "cli", "main.js");
export const dataFile = (name) => join(__dirname, "..", "data", `${name}.csv`);
export const VOTES = readFileSync(dataFile("votes"), "utf8");

/** The command line, run in `folder`. `succeed` gives its standard output. */
export function commandLineIn(folder) {
  const run = (args, input?) =>
    spawnSync(process.execPath, [PROGRAM, ...args], { cwd: folder, input, encoding: "utf8" });
  const succeed = (args, input?) => {
    const { status, stdout, stderr } = run(args, input);
    expect({ status, stderr }).toMatchObject({ status: 0, stderr: expect.not.stringContaining("error") });
    return stdout;
  };
  return { run, succeed, bytesOf: (name) => readFileSync(join(folder, name)) };
}
