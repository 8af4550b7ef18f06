// What a fit and its workers say to each other.
import {
  type Absent,
  type Categories,
  invalidInput,
  type MessageParts,
  message,
  option,
  PcaError,
} from "../../internal";
import type { MissingStrategy } from "../io/table/gaps";
import type { ReadOptions } from "../io/table/options";
import type { SparseForm } from "../io/table/table";
import type { Notice } from "./notices";
import type { Shard } from "./options";

export const QUEUE = "pca-native";
export const VERSION: string = require("../../../package.json").version;

export interface Columns {
  count: number;
  names?: readonly string[];
  categories?: Categories;
  /** The shard that decided them, unless the model's featureNames or a survey of all the shards did. */
  from?: Shard;
  /** Of the first shard, if it was described. */
  sparse?: SparseForm;
  /** What the first shard says, or else the model. */
  absent?: Absent;
}

/** What all the jobs of a flow share. It is stored once, not in each job. */
export interface ClusterPlan {
  version: string;
  kind: string;
  /** The estimator's, without those that belong to one machine. */
  options: object;
  readOptions: ReadOptions;
  /** For a sparse shard that does not say. */
  usualAbsent?: Absent;
  /** Unknown until a shard has been described. */
  columns?: Columns;
  /** Whether some shards are the parts of folders, which may have no rows. */
  hasParts?: boolean;
  /** Set for the pass that only gathers the shards' columns and checks their rows' ids. */
  isSurvey?: boolean;
  /** Set for the pass that measures the rows by the finished model. */
  isMeasuring?: boolean;
  /** With --on-missing. "measure" leaves the gaps, in a pass that only takes the column means. */
  gaps?: MissingStrategy | { action: "measure" };
}

/** The stored field that describes the current pass, where that needs a model. */
export const PASS_REQUEST = "request";

/**
 * Each job stores its result under its own id, so a second run of it replaces the first and adds nothing.
 * `list` gives the shards with each folder replaced by its parts, `describe` the Columns,
 * `start` the first pass's request, and the others a ShardSummary's bytes.
 */
export type Assignment =
  | { step: "list" | "describe" | "start"; shards: Shard[] }
  | { step: "shard"; shard: Shard }
  | { step: "merge"; parts: string[] };

export type JobData = Assignment & { fit: string };

/** What a worker makes of some shards. Empty bytes mean that they had no rows. */
export interface ShardSummary {
  bytes: Buffer;
  rows: number;
}

export const EMPTY_SUMMARY: ShardSummary = { bytes: Buffer.alloc(0), rows: 0 };

export interface Receipt {
  rows: number;
  notices: Notice[];
  /** The rows dropped or the cells filled by the plan's strategy for missing cells. */
  touched: number;
}

export function shardName(shard: Shard): string {
  return typeof shard === "string" ? shard : `shard ${JSON.stringify(shard)}`;
}

export const ownerOf = ({ from }: Columns): string => (from === undefined ? "the model" : "the first shard");

export const noRows = (): PcaError => invalidInput("The shards have 0 rows, but a fit needs at least 2.");

export const toBytes = ({ buffer, byteOffset, byteLength }: Float64Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

/** A copy, as the bytes may not be aligned. */
export const toDoubles = (bytes: Buffer): Float64Array => new Float64Array(new Uint8Array(bytes).buffer);

/** `message` is for a fit and a worker of different versions, which must still be told so. */
type Failure = Pick<PcaError, "code" | "message" | "row" | "column"> & { parts?: MessageParts };

/** BullMQ carries only an error's message. */
export function encodeFailure(error: PcaError): string {
  const { code, message, parts, row, column } = error;
  return JSON.stringify({ code, message, parts, row, column } satisfies Failure);
}

/** A reason that is not ours comes from BullMQ, which gave up on `work`. */
export function decodeFailure(reason: string, work: Assignment): PcaError {
  if (reason.startsWith('{"code":')) {
    const { code, message, parts, row, column }: Failure = JSON.parse(reason);
    return new PcaError(code, parts ?? message, { row, column });
  }
  const subject = work.step === "shard" ? shardName(work.shard) : `The ${work.step} job`;
  const advice = reason.includes("stalled")
    ? message` Each worker that took it died or froze: check their memory, or raise ${option("lockDuration")}.`
    : "";
  return new PcaError("ERR_CLUSTER_FAILURE", message`${subject}: ${reason}.${advice}`);
}
