import { checkAgreement, type Tolerances } from "../harness/agreement";
import { race } from "../harness/contestant";
import type { Answer, Library, Precision } from "../harness/protocol";
import type { Outcome, Row, Section, Target } from "../harness/results";
import type { Session, Side } from "../harness/session";

/** A row still to be measured. */
export interface Case extends Pick<Row, "id" | "work" | "target"> {
  measure(session: Session): Promise<Outcome>;
}

export interface Plan extends Pick<Section, "id" | "title" | "kind" | "sides"> {
  cases: Case[];
  meanTarget?: Target;
  /** Gives the geometric mean even with no target for it. */
  hasMean?: boolean;
  /** Runs only with `--all`, or when `--only` picks it. */
  onRequest?: boolean;
}

/** A job, whoever does it. */
export interface Workload extends Pick<Side, "task" | "data" | "k"> {
  name: string;
  label: string;
  tolerances: Tolerances;
  /** Of one timed unit, for the share of the gemm rate. */
  flops?: number;
}

/** How the two sides differ from pca-native doing the workload. `ports` is the session's array library. */
export interface Pairing {
  ours?: Partial<Side>;
  theirs: Partial<Omit<Side, "library">> & { library?: Library | "ports" };
  /** For sides whose answers compare more loosely than the workload's, or with `null` not at all. */
  tolerances?: Tolerances | null;
  /** Also holds our answer against a careful PCA in double precision. */
  exact?: boolean;
}

export const nativeSide = ({ task, data, k }: Workload): Side => ({ library: "pca-native", task, data, k });

/** The narrowest floats that hold the workload's data. */
export const floatsOf = ({ data: { precision = "float64" } }: Workload): Precision =>
  precision === "float64" ? precision : "float32";

/** What a fit at default options is held to. On input narrower than float64, that is its promise of 1e-5. */
export const fitTolerances = (work: Workload): Tolerances =>
  floatsOf(work) === "float64" ? work.tolerances : { singularValues: 1e-5 };

/** An independent and careful fit, in double precision. */
export function referenceAnswer(session: Session, work: Workload, graded = false): Promise<Answer> {
  const batch = work.task.task === "incremental" ? work.task.batch : undefined;
  return session.consultOnce({
    ...nativeSide(work),
    library: "numpy",
    task: { task: "reference", batch, graded },
  });
}

/** Times two sides in turns, and throws unless their answers agree. Without its peer, ours runs alone. */
export async function duel(session: Session, work: Workload, pairing: Pairing): Promise<Outcome> {
  const { library: wanted = "pca-native" } = pairing.theirs;
  const library = wanted === "ports" ? session.ports : wanted;
  const skipped = await session.absence(library);
  const rate = work.flops && (await session.gemmRate(floatsOf(work)));

  const sides = [await session.enter({ ...nativeSide(work), ...pairing.ours })];
  if (!skipped) sides.push(await session.enter({ ...nativeSide(work), ...pairing.theirs, library }));
  const [ours, theirs] = await race(sides, session.patience);
  const gemmShare = work.flops && rate ? work.flops / ours.seconds / rate : undefined;
  if (skipped) return { ours, gemmShare, skipped };

  const { tolerances = work.tolerances, exact } = pairing;
  let error: number | undefined;
  if (tolerances) {
    const [actual, expected] = await Promise.all(sides.map((side) => side.answer(Object.keys(tolerances))));
    error = checkAgreement(actual, expected, tolerances);
  }
  if (exact)
    error = checkAgreement(await sides[0].answer(), await referenceAnswer(session, work), work.tolerances);
  return { ours, theirs, ratio: theirs.seconds / ours.seconds, gemmShare, error };
}

/** Measures each subject once, for the sections that report parts of the same result. */
export function sharedMeasurement<Subject, Result>(
  measure: (session: Session, subject: Subject) => Promise<Result>,
): typeof measure {
  const results = new Map<Subject, Promise<Result>>();
  return (session, subject) => {
    const result = results.get(subject) ?? measure(session, subject);
    results.set(subject, result);
    return result;
  };
}

/** Makes the case for a workload; the section's id goes in front of its name. */
export function caseOf(
  section: string,
  work: Workload,
  measure: (session: Session, work: Workload) => Promise<Outcome>,
  target?: Target,
): Case {
  return {
    id: `${section}/${work.name}`,
    work: work.label,
    target,
    measure: (session) => measure(session, work),
  };
}

interface DuelPlan extends Omit<Plan, "cases" | "kind"> {
  kind?: Plan["kind"];
  workloads: Workload[];
  pairing: Pairing;
  /** For each row. */
  target?: Target;
}

export function duelPlan({ workloads, pairing, target, kind = "speed", ...plan }: DuelPlan): Plan {
  const cases = workloads.map((work) =>
    caseOf(plan.id, work, (session) => duel(session, work, pairing), target),
  );
  return { ...plan, kind, cases };
}
