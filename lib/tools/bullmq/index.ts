/// <reference types="node" preserve="true" />
export { fitDistributed } from "./fit";
export type {
  Connection,
  DistributedOptions,
  DistributedProgress,
  Loader,
  RunningWorker,
  Shard,
  WorkerOptions,
} from "./options";
export { startWorker } from "./worker";
