// Checks all code but the TypeScript and JSON, which Biome does: C++, CUDA, Python, shell and the workflows.
import { execFileSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { checkIncludes } from "./check-includes";
import { lintEnvironment, peerPython } from "./toolchain/environments";
import { main, projectRoot, run } from "./toolchain/run";

function tracked(...patterns: string[]): string[] {
  const listing = execFileSync("git", ["ls-files", "-z", "--", ...patterns], {
    cwd: projectRoot,
    encoding: "utf8",
  });
  return listing.split("\0").filter(Boolean);
}

main(() => {
  const native = tracked("*.h", "*.cpp", "*.cu", "*.cuh");
  checkIncludes(native);
  const env = { ...process.env, PATH: `${join(lintEnvironment(), "bin")}${delimiter}${process.env.PATH}` };
  const check = (program: string, ...args: string[]): void => run(program, args, { env });
  const python = tracked("*.py");
  check("clang-format", "--dry-run", "--Werror", ...native);
  check("ruff", "check", "--no-cache", ...python);
  check("ruff", "format", "--check", "--no-cache", ...python);
  const mypyOptions = ["--strict", "--ignore-missing-imports", "--cache-dir=build/mypy"];
  const sources = python.filter((path) => !path.startsWith("test/"));
  check("mypy", ...mypyOptions, "--python-executable", peerPython(), ...sources);
  check("shellcheck", "--external-sources", ".ci/run", ...tracked("*.sh"));
  check("actionlint");
});
