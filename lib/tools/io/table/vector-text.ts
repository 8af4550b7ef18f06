// The ways in which databases and Python write a vector as text.
import { LIMITS } from "./limits";

/** Zeros, but for `values` at `indices`, which count from 0. */
export interface SparseVector {
  size: number;
  indices: ArrayLike<unknown>;
  values: ArrayLike<unknown>;
}

/** Besides numbers, these spell nan, inf, Infinity, NULL, None, "..." and np.float32(1). */
const ITEMS = "[-+\\d\\s.,()aefilnoptuyEILNU]";
const BRACKETS = `(?:\\[\\[${ITEMS}*\\]\\]|\\[${ITEMS}*\\]|\\{${ITEMS.replace("]", ":]")}*\\}(?:/\\d+)?)`;
const SPARK = `\\((\\d+),\\[(${ITEMS}*)\\],\\[(${ITEMS}*)\\]\\)`;
const WHOLE = new RegExp(`^(?:(?:array|tensor)\\()?(${BRACKETS})(?:(?:, *dtype=[\\w.]+)?\\))?$|^${SPARK}$`);
const WORDS = new Map([
  ...["nan", "null", "none", "na"].map((word) => [word, Number.NaN] as const),
  ["inf", Infinity],
  ["-inf", -Infinity],
]);

/** A pattern for a vector among other text. NumPy breaks a long one into lines. */
export const VECTOR = `(?=[[{][-+ .[]*(?:\\d|nan|NULL))${BRACKETS}`;
export const VECTOR_IN_LINE = VECTOR.replaceAll("\\s", " ");

/** Whether a trimmed cell looks like a vector, even a malformed one. A date in brackets does not. */
export const isVectorText = (text: string): boolean =>
  WHOLE.test(text) && /\d/.test(text) && /[\s,:/]/.test(text) && !/\d-\d/.test(text);

/** Stops at one word over the column limit, so that the caller can refuse the vector. */
function wordsOf(list: string): string[] {
  const text = (list.includes("np.") ? list.replace(/np\.[a-z]+\d+\(([^()]*)\)/g, "$1") : list).trim();
  // Only one kind of separator is allowed, so that decimal commas are refused and not read as more items.
  const separator = /,\s/.test(text) ? /,\s+/ : text.includes(",") ? "," : /\s+/;
  return text ? text.split(separator, LIMITS.columns + 1) : [];
}

function numbersOf(words: readonly string[]): Float64Array | undefined {
  const numbers = new Float64Array(words.length);
  for (let index = 0; index < words.length; index++) {
    const number = Number(words[index] || Number.NaN);
    const value = Number.isNaN(number) ? WORDS.get(words[index].toLowerCase()) : number;
    if (value === undefined) return undefined;
    numbers[index] = value;
  }
  return numbers;
}

export function parseVector(text: string): Float64Array | SparseVector | undefined {
  const [isVector, brackets, size, places, entries] = WHOLE.exec(text) ?? [];
  if (!isVector) return undefined;
  if (!brackets) return sparse(size, numbersOf(wordsOf(places)), wordsOf(entries));
  const [list, length] = brackets.split("/");
  const words = wordsOf(list.startsWith("[[") ? list.slice(2, -2) : list.slice(1, -1));
  if (length === undefined) return numbersOf(words);
  // pgvector's sparsevec counts from 1.
  const indices = numbersOf(words.map((word) => word.slice(0, Math.max(0, word.indexOf(":")))));
  const values = words.map((word) => word.slice(word.indexOf(":") + 1));
  return sparse(
    length,
    indices?.map((index) => index - 1),
    values,
  );
}

function sparse(size: string, indices: Float64Array | undefined, words: string[]): SparseVector | undefined {
  const values = numbersOf(words);
  return indices && values && { size: Number(size), indices, values };
}
