// BullMQ and ioredis are optional, so they are loaded at first use.
import { PcaError } from "../errors";

export function peers(): typeof import("bullmq") & Pick<typeof import("ioredis"), "Redis"> {
  try {
    return { ...require("bullmq"), Redis: require("ioredis").Redis };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw cause;
    const message = "Fitting on a cluster needs two more packages. Run: npm install bullmq ioredis";
    throw new PcaError("ERR_CLUSTER_UNAVAILABLE", message, { cause });
  }
}
