import type { Answer } from "./protocol";

/** The largest error allowed in each named array of an answer. */
export type Tolerances = Record<string, number>;

const largest = (values: number[]): number => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);

/** Flips each of the k rows to face its counterpart: a component's sign is a convention. */
function alignSigns(actual: number[], expected: number[], k: number): number[] {
  const cols = actual.length / k;
  const dots = new Float64Array(k);
  for (const [at, x] of actual.entries()) dots[Math.floor(at / cols)] += x * expected[at];
  return actual.map((x, at) => (dots[Math.floor(at / cols)] < 0 ? -x : x));
}

/** Each singular value is judged against itself, and any other array against its largest entry. */
export function relativeError(name: string, actual: Answer, expected: Answer): number {
  const [found = [], wanted = []] = [actual[name], expected[name]];
  // JSON turns NaN into null, which arithmetic would take for 0.
  const isSound =
    found.length > 0 && found.length === wanted.length && [...found, ...wanted].every(Number.isFinite);
  if (!isSound) return Infinity;
  if (name === "singularValues") return largest(found.map((x, at) => x / wanted[at] - 1));
  const aligned = name === "components" ? alignSigns(found, wanted, expected.singularValues.length) : found;
  return largest(aligned.map((x, at) => x - wanted[at])) / largest(wanted);
}

/** Throws unless the answers agree. Returns the error in the first array that `tolerances` names. */
export function checkAgreement(actual: Answer, expected: Answer, tolerances: Tolerances): number {
  const errors = Object.entries(tolerances).map(([name, tolerance]) => {
    const error = relativeError(name, actual, expected);
    if (!(error <= tolerance)) {
      throw new Error(
        `The answers disagree: ${name} by ${error.toExponential(1)}, where ${tolerance.toExponential()} is allowed.`,
      );
    }
    return error;
  });
  return errors[0];
}

/** How far a side's scores are from those that its own model gives by their formula. */
export function scoreError(answer: Answer): number {
  return relativeError("scores", answer, { scores: answer.plainScores });
}

/** For float32 input at default options. */
export function checkScores(answer: Answer): number {
  return checkAgreement(answer, { scores: answer.plainScores }, { scores: 1e-5 });
}
