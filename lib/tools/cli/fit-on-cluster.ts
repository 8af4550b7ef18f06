import type { AnyEstimator } from "../../internal";
import type { DistributedProgress } from "../bullmq";
import type { OnMissing } from "../io/table/gaps";
import type { ReadOptions } from "../io/table/options";
import { count } from "../report/format";
import type { Terminal } from "./terminal";

export interface ClusterFit {
  /** The paths as the workers will resolve them. */
  paths: readonly string[];
  redis: string;
  readOptions: ReadOptions;
  onMissing: OnMissing | undefined;
  terminal: Terminal;
  signal: AbortSignal;
}

function status({ done, total, unit }: DistributedProgress): string {
  return unit === "rows" ? `${count(done)} rows` : `${done} of at most ${total} iterations done`;
}

export async function fitOnCluster(
  model: AnyEstimator,
  { paths, redis, readOptions, onMissing, terminal, signal }: ClusterFit,
): Promise<void> {
  const { fitOnWorkers } = await import("../bullmq/fit.js");
  const options = {
    connection: redis,
    readOptions,
    signal,
    onNotice: (message: string) => terminal.notify(message),
    onProgress: (progress: DistributedProgress) =>
      terminal.progress(progress.shards.done / progress.shards.total, status(progress)),
  };
  try {
    await fitOnWorkers(model, paths, options, { spell: terminal.spell, onMissing });
  } finally {
    terminal.clearProgress();
  }
}
