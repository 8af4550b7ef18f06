// Checks an options object against a table of rules.
import { type Message, message, option, type PcaError, show, usageError } from "../errors";

/** Returns the option's value, or its default when given `undefined`. */
export type Rule<Value> = (value: unknown, name: string) => Value;
export type Rules<Options> = { [Name in keyof Required<Options>]: Rule<Options[Name]> };

export function invalidOption(subject: Message, expected: string, value: unknown): PcaError {
  return usageError(message`${subject} must be ${expected}, but is ${show(value)}.`);
}

export function rule<Value>(expected: string, accepts: (value: unknown) => boolean): Rule<Value> {
  return (value, name) => {
    if (!accepts(value)) throw invalidOption(option(name), expected, value);
    return value as Value;
  };
}

export function withDefault<Value>(fallback: NoInfer<Value>, check: Rule<Value>): Rule<Value> {
  return (value, name) => (value === undefined ? fallback : check(value, name));
}

export function optional<Value>(check: Rule<Value>): Rule<Value | undefined> {
  return withDefault<Value | undefined>(undefined, check);
}

export function oneOf<const Word extends string>(...words: Word[]): Rule<Word> {
  return rule(`one of ${words.map(show).join(", ")}`, (value) => words.includes(value as Word));
}

export const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 1;
export const count: Rule<number> = rule("an integer of at least 1", isCount);
export const integer: Rule<number> = rule("an integer", Number.isSafeInteger);
export const flag: Rule<boolean> = rule("true or false", (value) => typeof value === "boolean");
export const nonNegative: Rule<number> = rule(
  "a finite number of at least 0",
  (value) => Number.isFinite(value) && (value as number) >= 0,
);

/** What scikit-learn and R call our options, where spelling alone would not lead there. */
const foreignNames: Record<string, string> = {
  k: "nComponents",
  numcomponents: "nComponents",
  randomstate: "seed",
  svdsolver: "solver",
  njobs: "threads",
  dtype: "precision",
};

function nearestName(unknown: string, names: string[]): string | undefined {
  const plain = unknown
    .slice(0, 64)
    .toLowerCase()
    .replace(/[^a-z]/g, "");
  if (names.includes(foreignNames[plain])) return foreignNames[plain];
  // Required here, so that only a misspelt option loads it.
  const { distance }: typeof import("fastest-levenshtein") = require("fastest-levenshtein");
  const distances = names.map(
    (name) => distance(plain, name.toLowerCase()) / Math.max(name.length, plain.length),
  );
  const least = Math.min(...distances);
  return least < 0.35 ? names[distances.indexOf(least)] : undefined;
}

/** Each estimator's name, with its rules. */
const estimators = new Map<string, object>();

/** Parses an estimator's options, and lets the hints of the others point to it. */
export function estimatorOptions<Options>(
  estimator: string,
  rules: Rules<Options>,
): (given: unknown) => Options {
  estimators.set(estimator, rules);
  return (given) => parseOptions(estimator, rules, given);
}

function hintFor(unknown: string, names: string[]): string {
  const owners = [...estimators.keys()].filter((name) => Object.hasOwn(estimators.get(name) ?? {}, unknown));
  if (owners.length > 0) return `It is an option of ${new Intl.ListFormat("en-GB").format(owners.sort())}.`;
  const nearest = nearestName(unknown, names);
  return nearest ? `Did you mean ${show(nearest)}?` : `The options are ${names.join(", ")}.`;
}

export function parseOptions<Options>(owner: string, rules: Rules<Options>, given: unknown = {}): Options {
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw invalidOption(`The options of ${owner}`, "an object", given);
  }
  const names = Object.keys(rules);
  for (const name of Object.keys(given)) {
    if (names.includes(name)) continue;
    throw usageError(`${show(name)} is not an option of ${owner}. ${hintFor(name, names)}`);
  }
  const parsed = names.map((name) => [name, rules[name as keyof Options](Reflect.get(given, name), name)]);
  return Object.fromEntries(parsed);
}
