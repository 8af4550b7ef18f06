// Data on which a fit might fall back to a far slower route.
import { checkAgreement } from "../harness/agreement";
import { race } from "../harness/contestant";
import type { DataSpec } from "../harness/data";
import type { Outcome } from "../harness/results";
import type { Session } from "../harness/session";
import {
  caseOf,
  fitTolerances,
  floatsOf,
  nativeSide,
  type Plan,
  referenceAnswer,
  type Workload,
} from "./case";
import { fewIfQuick, incremental, named, onEmbeddings, pca, type Shape, shapeMaker } from "./workloads";

type Variant = [name: string, title: string, data: Partial<DataSpec>];

function bothEstimators(shape: Shape, variants: Variant[]): Workload[] {
  const estimators = [
    named("pca", "PCA", pca(shape, "fit")),
    named("incremental", "IncrementalPCA", incremental(shape)),
  ];
  return estimators.flatMap((work) =>
    variants.map(([name, title, data]) => named(`${work.name}-${name}`, title, onEmbeddings(work, data))),
  );
}

/** The workload's time over that on ordinary embeddings of the same shape and type. */
async function againstOrdinary(session: Session, work: Workload): Promise<Outcome> {
  const sides = [
    await session.enter(nativeSide(onEmbeddings(work, { precision: floatsOf(work) }))),
    await session.enter(nativeSide(work)),
  ];
  const [ours, theirs] = await race(sides, session.patience);
  const skipped = await session.absence("numpy");
  if (skipped) return { ours, theirs, skipped };
  // Past the data's rank, the values are the rounding of its cells.
  const k = ("rank" in work.data && work.data.rank) || work.k;
  const answer = await sides[1].answer();
  const error = checkAgreement(
    { ...answer, singularValues: answer.singularValues.slice(0, k) },
    await referenceAnswer(session, { ...work, k }, "dominance" in work.data),
    fitTolerances(work),
  );
  return { ours, theirs, ratio: theirs.seconds / ours.seconds, error };
}

export function spectraPlan(quick: boolean): Plan {
  const shape = shapeMaker(quick)(16_000, 640, 96, 2000);
  // A quick run has fewer components, over the same range of values.
  const shrinkage = shape.k / 96;
  const rank = 40 * shrinkage;
  const spectra: Variant[] = [
    ["geometric", "Geometric spectrum", { kind: "geometric", ratio: 0.92 ** (1 / shrinkage) }],
    ["huge", "Three huge directions", { boost: 3000 }],
    ["rank", `Rank ${rank}`, { rank }],
  ];
  const id = "spectra";
  const cases = bothEstimators(shape, fewIfQuick(quick, spectra)).map((work) =>
    caseOf(id, work, againstOrdinary, { atMost: 3 }),
  );
  const title = "Time of a `fit` on a steep spectrum, over that on an ordinary one";
  return { id, title, kind: "growth", sides: ["Ordinary", "Steep"], cases };
}

export function dominantColumnsPlan(quick: boolean): Plan {
  const shape = shapeMaker(quick)(4096, 768, 10, 2048);
  const scales = [4, 8, 12].map(
    (power): Variant => [`1e${power}`, `1e${power} times`, { precision: "float64", dominance: 10 ** power }],
  );
  const id = "dominant";
  const cases = bothEstimators(shape, fewIfQuick(quick, scales)).map((work) =>
    caseOf(id, work, againstOrdinary, { atMost: 2.5 }),
  );
  return {
    id,
    title: "Time with three columns far larger than the rest, over the plain time",
    kind: "growth",
    sides: ["Plain", "With them"],
    cases,
    hasMean: true,
  };
}
