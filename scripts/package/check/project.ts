// A user's project, into which the package is installed.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram, projectRoot } from "../../toolchain/run";

/** An environment with Node, npm and a shell, and no compiler, BLAS or CUDA. */
export function bareEnvironment(folder: string): NodeJS.ProcessEnv {
  const bin = join(folder, "bare-bin");
  mkdirSync(bin);
  for (const name of ["node", "npm", "npx", "sh"]) symlinkSync(findProgram(name) ?? name, join(bin, name));
  const forNpm = /^(HOME|npm_config_.*|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i;
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => forNpm.test(name))),
    PATH: bin,
  };
}

export class Project {
  readonly installed: string;

  constructor(
    readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.installed = join(folder, "node_modules", "pca-native");
    mkdirSync(folder);
    this.write("package.json", JSON.stringify({ private: true }));
    cpSync(join(projectRoot, "test", "install"), folder, { recursive: true });
  }

  write(name: string, text: string): void {
    writeFileSync(join(this.folder, name), text);
  }

  /** Gives what a program prints, and throws all that it said if it fails. */
  run(program: string, args: readonly string[], env = this.env): string {
    const { error, status, stdout, stderr } = spawnSync(program, args, {
      cwd: this.folder,
      env,
      encoding: "utf8",
    });
    if (error) throw error;
    if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
    return stdout;
  }

  install(args: readonly string[], env = this.env): void {
    this.run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", ...args], env);
  }

  /** Runs the README's first example as it stands, and again rewritten for `require`. */
  runReadmeExample(): void {
    const readme = readFileSync(join(this.installed, "README.md"), "utf8");
    const example = /^```js\n(.*?)^```/ms.exec(readme)?.[1] ?? "";
    const required = example.replace(/^import (\{[^}]*\}) from (".*");/gm, "const $1 = require($2);");
    assert.notEqual(required, example, "The README's first example imports nothing.");
    this.write("example.mjs", example);
    this.write("example.cjs", `(async () => {\n${required}})();\n`);
    for (const file of ["example.mjs", "example.cjs"]) {
      const printed = this.run("node", [file]);
      assert.match(printed, /\d\.\d/, `${file} printed no result.`);
      assert.doesNotMatch(printed, /NaN|undefined/, `${file} printed:\n${printed}`);
    }
  }
}
