// What the workers' readers remark on, without the repeats of every pass and every shard.
export interface Notice {
  shard: string;
  remark: string;
}

const MOST_SHARDS_FOR_A_REMARK = 3;

export class Notices {
  readonly #shardsByRemark = new Map<string, Set<string>>();

  constructor(private readonly tell: (message: string) => void) {}

  add({ shard, remark }: Notice): void {
    const shards = this.#shardsByRemark.get(remark) ?? new Set();
    if (shards.has(shard) || shards.size === MOST_SHARDS_FOR_A_REMARK) return;
    this.#shardsByRemark.set(remark, shards.add(shard));
    const isLast = shards.size === MOST_SHARDS_FOR_A_REMARK;
    this.tell(`${shard}: ${remark}${isLast ? " Further shards like this are not listed." : ""}`);
  }
}
