// Jobs as a tree of merges, whose shape follows from their number alone.
import type { FlowJobNode } from "bullmq";
import { type Assignment, type JobData, QUEUE } from "./protocol";

const PARTS_PER_MERGE = 8;

/** Finished jobs remove themselves, so that even a fit whose process died leaves none behind. */
const JOB_OPTIONS = {
  attempts: 3,
  backoff: { type: "exponential", delay: 500 },
  removeOnComplete: true,
  removeOnFail: true,
  stackTraceLimit: 0,
};

type Node = FlowJobNode & { opts: { jobId: string } };

export interface Flow {
  root: Node;
  /** By id, each after its children. */
  jobs: Map<string, Assignment>;
}

export function mergeTree(fit: string, round: number, leaves: Assignment[]): Flow {
  const jobs = new Map<string, Assignment>();
  function nodeOf(work: Assignment, children?: Node[]): Node {
    const jobId = `${fit}-${round}-${jobs.size}`;
    jobs.set(jobId, work);
    const data: JobData = { ...work, fit };
    return { name: work.step, queueName: QUEUE, data, opts: { ...JOB_OPTIONS, jobId }, children } as Node;
  }

  let level = leaves.map((work) => nodeOf(work));
  while (level.length > 1) {
    const below = level;
    level = [];
    for (let first = 0; first < below.length; first += PARTS_PER_MERGE) {
      const group = below.slice(first, first + PARTS_PER_MERGE);
      const parts = group.map(({ opts }) => opts.jobId);
      level.push(group.length === 1 ? group[0] : nodeOf({ step: "merge", parts }, group));
    }
  }
  return { root: level[0], jobs };
}
