// What the workers' readers remark on, without the repeats of every pass and every shard.
import { type Message, render, type Spelling } from "../../internal";

export interface Notice {
  shard: string;
  remark: Message;
}

const MOST_SHARDS_FOR_A_REMARK = 3;

export class Notices {
  readonly #told = new Set<string>();
  readonly #shardsByKind = new Map<string, Set<string>>();

  constructor(
    private readonly tell: (message: string) => void,
    private readonly spell?: Spelling,
  ) {}

  add({ shard, remark: parts }: Notice): void {
    const remark = render(parts, this.spell);
    // Remarks that differ only in their counts and names, as those on sparse shards do, are of one kind.
    const kind = remark.replace(/(,? "(?:[^"\\]|\\.)*")+( and \d+ more)?|\d+/g, "");
    const shards = this.#shardsByKind.get(kind) ?? new Set();
    if (this.#told.has(`${shard}: ${remark}`) || shards.size === MOST_SHARDS_FOR_A_REMARK) return;
    this.#told.add(`${shard}: ${remark}`);
    this.#shardsByKind.set(kind, shards.add(shard));
    const isLast = shards.size === MOST_SHARDS_FOR_A_REMARK;
    this.tell(`${shard}: ${remark}${isLast ? " Further shards like this are not listed." : ""}`);
  }
}
