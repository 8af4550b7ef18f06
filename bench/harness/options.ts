import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { outputDirectory } from "../locations";
import type { Device } from "./protocol";

export interface Options {
  only?: RegExp;
  all: boolean;
  quick: boolean;
  device: Device;
  threads?: number;
  repeats?: number;
  json: string;
  page?: string;
  python?: string;
  peers: boolean;
  help: boolean;
}

export const usage = `Usage: npm run bench -- [options]

  --only PATTERN     Rows whose name matches this regular expression, such as ^fit/30000.
                     Default: all but those that need R or "npm run build:wasm"
  --all              Those too
  --quick            Small sizes, to test the benchmark itself; gives no verdicts
  --device cpu|cuda  Default: cpu
  --threads N        For both sides. Default: the CPUs this process may use
  --repeats N        Timed runs of each side. Default: up to 9, fewer for slow ones
  --json FILE        Default: out/bench-DEVICE.json
  --page FILE        Also rewrite each table of this Markdown page whose rows all ran, and without --only
                     its setting
  --python PATH      A Python with the peers. Default: one fetched from conda-forge
  --no-peers         Time pca-native alone, unchecked, for profiling`;

function positiveInteger(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${flag} takes a positive integer, not "${text}".`);
  return Number(text);
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      only: { type: "string" },
      all: { type: "boolean", default: false },
      quick: { type: "boolean", default: false },
      device: { type: "string", default: "cpu" },
      threads: { type: "string" },
      repeats: { type: "string" },
      json: { type: "string" },
      page: { type: "string" },
      python: { type: "string" },
      "no-peers": { type: "boolean", default: false },
      help: { type: "boolean", default: false },
    },
  });
  const { all, device, quick } = values;
  if (device !== "cpu" && device !== "cuda") throw new Error(`--device takes cpu or cuda, not "${device}".`);
  if (values.page && (quick || values["no-peers"]))
    throw new Error("--page takes only checked figures at full size, so not those of --quick or --no-peers.");
  // A partial run must not overwrite the figures of a full one.
  const suffix = quick ? "-quick" : values.only || values["no-peers"] ? "-partial" : "";
  return {
    only: values.only === undefined ? undefined : new RegExp(values.only),
    all,
    quick,
    device,
    threads: positiveInteger("threads", values.threads),
    repeats: positiveInteger("repeats", values.repeats),
    json: resolve(values.json ?? join(outputDirectory, `bench-${device}${suffix}.json`)),
    page: values.page,
    python: values.python,
    peers: !values["no-peers"],
    help: values.help,
  };
}
