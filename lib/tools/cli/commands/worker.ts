import { once } from "node:events";
import type { Command } from "commander";
import type { LoadOptions } from "../../../internal";
import { addDeviceFlags, parseNumberFlag } from "../flags";
import { Terminal } from "../terminal";

interface WorkerFlags extends LoadOptions {
  redis: string;
  root: string;
  lockDuration?: number;
  quiet?: boolean;
}

const EXAMPLES = `
Examples:
  pca-native worker --redis redis://queue.example:6379 --root /data
  pca-native worker --redis "$REDIS_URL" --root /data --device cuda:1`;

async function runWorker({ redis, quiet, ...options }: WorkerFlags, signal: AbortSignal): Promise<void> {
  const { startWorker } = await import("../../bullmq/worker.js");
  const terminal = new Terminal(quiet);
  const worker = await startWorker({ ...options, connection: redis, onNotice: (text) => terminal.log(text) });
  terminal.log(`ready for the shards under ${options.root}.`);
  if (!signal.aborted) await once(signal, "abort");
  await worker.close();
}

export function addWorker(program: Command, signal: AbortSignal): void {
  const command = program
    .command("worker")
    .description("take the jobs of fit --redis, until stopped")
    .requiredOption("--redis <url>", "the Redis server, as redis://HOST:PORT")
    .requiredOption("--root <folder>", "where the files are; none outside it is read")
    .option(
      "--lock-duration <ms>",
      "how long it may be silent before its job goes to another (default: 30000)",
      parseNumberFlag,
    )
    .option("-q, --quiet", "print no notices")
    .addHelpText("after", EXAMPLES);
  addDeviceFlags(command).action((flags: WorkerFlags) => runWorker(flags, signal));
}
