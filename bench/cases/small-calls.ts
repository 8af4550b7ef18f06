// What an async `transform` costs a server that makes many small ones.
import { checkScores } from "../harness/agreement";
import { race } from "../harness/contestant";
import type { Outcome, Target } from "../harness/results";
import type { Session } from "../harness/session";
import { type Case, caseOf, nativeSide, type Plan, sharedMeasurement, type Workload } from "./case";
import { fewIfQuick, onEmbeddings, projection, type Shape, shapeMaker } from "./workloads";

const calls = 1000;

function served(shape: Shape, task: "transformRow" | "transformEach"): Workload {
  const { rows, cols, k } = shape;
  return {
    ...onEmbeddings(projection(shape, task)),
    label: `${cols.toLocaleString("en")} → ${k}`,
    task: { task, fitRows: Math.min(rows, 2 * k), stride: 61 },
  };
}

async function oneRow(session: Session, shape: Shape): Promise<Outcome> {
  const sides = [
    await session.enter(nativeSide(served(shape, "transformRow"))),
    await session.enter(nativeSide(served(shape, "transformEach"))),
  ];
  const [ours, theirs] = await race(sides, session.patience);
  checkScores(await sides[0].answer());
  const error = checkScores(await sides[1].answer());
  const allowed = 3 * ours.seconds + 50e-6;
  return {
    ours,
    theirs,
    otherSeconds: { Allowed: allowed },
    figure: (100 * theirs.seconds) / allowed,
    error,
  };
}

export function oneRowPlan(quick: boolean): Plan {
  const shape = shapeMaker(quick);
  const id = "one-row";
  const shapes = [shape(calls, 64, 8), shape(calls, 384, 32), shape(calls, 768, 64), shape(calls, 1536, 256)];
  const target: Target = { atMost: 100, unit: "%" };
  const cases = fewIfQuick(quick, shapes).map((each) =>
    caseOf(id, served(each, "transformEach"), (session) => oneRow(session, each), target),
  );
  const title = "An async `transform` of one row, as a share of 3 times `transformRow` plus 50 µs";
  return { id, title, kind: "growth", sides: ["`transformRow`", "`transform`"], cases, meanTarget: target };
}

/** One burst in a fresh process, whose peak is therefore the burst's own. */
async function burst(session: Session, work: Workload): Promise<Record<"memory" | "stall", Outcome>> {
  const side = await session.enter(nativeSide(work));
  await side.run();
  const { loadedBytes, peakBytes } = side.measurement();
  const answer = await side.answer();
  const error = checkScores(answer);
  return {
    memory:
      peakBytes && loadedBytes
        ? { figure: (peakBytes - loadedBytes) / 1e6, error }
        : { skipped: "this kernel reports no peak memory" },
    stall: { figure: 1000 * answer.stall[0], error },
  };
}

export function pendingPlan(quick: boolean): Plan {
  const id = "pending";
  const { cols, k } = shapeMaker(quick)(calls, 1536, 256);
  const measured = sharedMeasurement(burst);
  const cases = fewIfQuick(quick, [1, 16]).flatMap((rowsPerCall): Case[] => {
    const work: Workload = {
      ...served({ name: "", rows: calls * rowsPerCall, cols, k, batch: 0 }, "transformEach"),
      task: { task: "pending", fitRows: 2 * k, calls, rowsPerCall },
    };
    const label = `${work.label}, ${rowsPerCall} ${rowsPerCall === 1 ? "row" : "rows"} a call`;
    return [
      {
        id: `${id}/memory-${rowsPerCall}`,
        work: `Memory added, ${label}`,
        target: { atMost: 150, unit: " MB" },
        measure: async (session) => (await measured(session, work)).memory,
      },
      {
        id: `${id}/stall-${rowsPerCall}`,
        work: `Longest stall, ${label}`,
        target: { atMost: 50, unit: " ms" },
        measure: async (session) => (await measured(session, work)).stall,
      },
    ];
  });
  return { id, title: "1,000 pending transforms", kind: "growth", sides: ["", ""], cases };
}
