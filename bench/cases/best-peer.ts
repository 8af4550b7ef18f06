// Our default options against the fastest of several peers whose answer is right.
import { checkAgreement, checkScores, relativeError, scoreError } from "../harness/agreement";
import { type Contestant, race } from "../harness/contestant";
import { formatSeconds, plainText } from "../harness/markdown";
import type { Answer, Library, Task } from "../harness/protocol";
import type { Outcome } from "../harness/results";
import type { Session } from "../harness/session";
import { fitTolerances, floatsOf, nativeSide, referenceAnswer, type Workload } from "./case";

export interface Peer {
  name: string;
  library: Library;
  peerSolver?: (Task & { task: "pca" })["peerSolver"];
}

/** Far looser than what we are held to, so that a peer's float32 rounding does not rule it out. */
const peerTolerance = 1e-3;
/** A peer that is slower than the best by this factor in its first timed run is not run again. */
const hopeless = 1.5;

/** Each gives the error of a side's answer. `ours` throws if that is too large. */
interface Checks {
  ours(side: Contestant): Promise<number>;
  peer(side: Contestant): Promise<number>;
}

const scoreChecks: Checks = {
  ours: async (side) => checkScores(await side.answer()),
  peer: async (side) => scoreError(await side.answer()),
};

function fitChecks(work: Workload, reference: Answer): Checks {
  return {
    async ours(side) {
      const tolerances = fitTolerances(work);
      return checkAgreement(await side.answer(Object.keys(tolerances)), reference, tolerances);
    },
    peer: async (side) => relativeError("singularValues", await side.answer(["singularValues"]), reference),
  };
}

async function peerChecks(session: Session, work: Workload): Promise<Checks> {
  if (work.task.task === "transform") return scoreChecks;
  // The incremental peer, oneDAL, keeps the whole covariance matrix, so it should find the exact PCA.
  return fitChecks(work, await referenceAnswer(session, { ...work, task: { task: "pca" } }));
}

interface Entry {
  name: string;
  side: Contestant;
  error: number;
}

const secondsOf = ({ side }: Entry): number => side.measurement().seconds;
const isRight = ({ error }: Entry): boolean => error <= peerTolerance;
const fastestFirst = (entries: Entry[]): Entry[] => entries.toSorted((a, b) => secondsOf(a) - secondsOf(b));

function describeEntry(entry: Entry, best: Entry | undefined): string {
  const error = entry.error.toExponential(0);
  if (entry === best) return `**${entry.name}** (error ${error})`;
  return `${entry.name} ${formatSeconds(secondsOf(entry))}${isRight(entry) ? "" : ` (inexact: error ${error})`}`;
}

/** The time of the call's one large product at the BLAS's best rate, in the input's own floats. */
async function productTime(session: Session, work: Workload): Promise<Outcome["otherSeconds"]> {
  const { flops } = work;
  const rate = flops && (await session.gemmRate(floatsOf(work)));
  return flops && rate ? { "Product alone": flops / rate } : undefined;
}

/** Throws unless our answer is right. `peerData` has the same values as the workload's, in a type that the peers take. */
export async function contest(
  session: Session,
  work: Workload,
  peers: Peer[],
  peerData = work.data,
): Promise<Outcome> {
  const otherSeconds = await productTime(session, work);
  const native = await session.enter(nativeSide(work));

  const entries: Entry[] = [];
  const refusals: string[] = [];
  const absent = new Map<Library, string>();
  let checks: Checks | undefined;
  for (const { name, library, peerSolver } of peers) {
    const absence = await session.absence(library);
    if (absence) {
      absent.set(library, absence);
      continue;
    }
    checks ??= await peerChecks(session, work);
    const task = work.task.task === "pca" ? { ...work.task, peerSolver } : work.task;
    const side = await session.enter({ ...nativeSide(work), library, task, data: peerData });
    try {
      await race([side], () => false);
      entries.push({ name, side, error: await checks.peer(side) });
    } catch (error) {
      // On awkward data a peer may give up, which says nothing against our answer.
      refusals.push(`${name} fails (${plainText((error as Error).message)})`);
    }
  }

  const right = fastestFirst(entries.filter(isRight));
  const finalists = right.filter((entry) => secondsOf(entry) <= hopeless * secondsOf(right[0]));
  const [ours] = await race([native, ...finalists.map(({ side }) => side)], session.patience);
  if (!checks) return { ours, otherSeconds, skipped: [...absent.values()][0] };

  const best = fastestFirst(finalists).at(0);
  const theirs = best?.side.measurement();
  const note = [
    ...(best ? [] : ["**No peer is right**"]),
    ...fastestFirst(entries).map((entry) => describeEntry(entry, best)),
    ...refusals,
    ...[...absent.keys()].map((library) => `${library} is missing`),
  ].join("; ");
  if (work.task.task === "incremental") checks = fitChecks(work, await referenceAnswer(session, work));
  const error = await checks.ours(native);
  return { ours, theirs, otherSeconds, ratio: theirs && theirs.seconds / ours.seconds, error, note };
}
