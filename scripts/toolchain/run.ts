import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export const projectRoot: string = join(__dirname, "..", "..");

export function findProgram(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((directory) => join(directory, name))
    .find((path) => existsSync(path));
}

/** Runs a program in the project's root, on this terminal, and throws unless it succeeds. */
export function run(program: string, args: readonly string[], options: SpawnSyncOptions = {}): void {
  const { error, status, signal } = spawnSync(program, args, {
    cwd: projectRoot,
    stdio: "inherit",
    ...options,
  });
  if (error) throw error;
  if (status !== 0)
    throw new Error(`${program} ${args.join(" ")} ended with ${signal ?? `status ${status}`}`);
}

/** Runs a script's body, and reports a failure as one message instead of a stack trace. */
export function main(body: () => void | Promise<void>): void {
  Promise.resolve()
    .then(body)
    .catch((error: Error) => {
      console.error(error.message);
      process.exitCode = 1;
    });
}
