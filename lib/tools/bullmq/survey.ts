// The pass ahead of a fit on long tables or libsvm files, each of which names only the columns that it has entries for.
import { hash } from "node:crypto";
import { invalidInput, message, option, quote, type Steps } from "../../internal";
import { sortIds } from "../io/sparse/ids";
import { type ShardSummary, toBytes, toDoubles } from "./protocol";
import type { ShardWorker, WorkerContext } from "./shard-worker";

interface Survey {
  columns: string[];
  /** 64 bits of the hash of each row's id. The ids themselves stay with the workers. */
  rowHashes: BigUint64Array;
}

/** The hashes, then the names as JSON, then the number of hashes. */
function summaryOf({ columns, rowHashes }: Survey): ShardSummary {
  const count = toBytes(Float64Array.of(rowHashes.length));
  return {
    bytes: Buffer.concat([Buffer.from(rowHashes.buffer), Buffer.from(JSON.stringify(columns)), count]),
    rows: 0,
  };
}

function surveyIn(bytes: Buffer): Survey {
  const end = 8 * toDoubles(bytes.subarray(-8))[0];
  const rowHashes = new BigUint64Array(toDoubles(bytes.subarray(0, end)).buffer);
  return { columns: JSON.parse(String(bytes.subarray(end, -8))), rowHashes };
}

export const surveyedColumns = (bytes: Buffer): string[] => sortIds(surveyIn(bytes).columns);

/** A row whose entries are in two shards would be fitted as two rows. */
function checkRowsAreWhole(sortedHashes: BigUint64Array, rowColumn: string): void {
  if (sortedHashes.every((value, index) => value !== sortedHashes[index + 1])) return;
  throw invalidInput(
    message`Some ids in column ${quote(rowColumn)} of ${option("triplets")} are in more than one shard, but a worker \
needs all of a row's entries. Cut the table by that column, or fit it on one machine.`,
  );
}

export function surveyWorker({ call, reader }: WorkerContext): ShardWorker {
  return {
    *summarise(shard): Steps<ShardSummary> {
      const hashes: bigint[] = [];
      const table = yield* reader.scan(shard, ({ labels }) => {
        for (const id of reader.plan.readOptions.triplets ? labels[0] : [])
          hashes.push(hash("sha256", id, "buffer").readBigUInt64LE());
      });
      // A shard without names of its own is matched by position.
      const columns = table?.named && !reader.plan.columns ? table.columns : [];
      return summaryOf({ columns, rowHashes: BigUint64Array.from(hashes) });
    },
    *merge(parts) {
      const surveys: Survey[] = [];
      for (const part of parts) surveys.push(surveyIn(yield* call.waitFor(part)));
      const rowHashes = new BigUint64Array(surveys.reduce((sum, survey) => sum + survey.rowHashes.length, 0));
      let offset = 0;
      for (const survey of surveys) {
        rowHashes.set(survey.rowHashes, offset);
        offset += survey.rowHashes.length;
      }
      checkRowsAreWhole(rowHashes.sort(), String(reader.plan.readOptions.triplets?.[0]));
      return summaryOf({ columns: [...new Set(surveys.flatMap(({ columns }) => columns))], rowHashes });
    },
  };
}
