// The ids that name the rows and columns of a sparse table.

import { quote } from "../../../internal";
import type { Reading } from "../table/table";
import { detached } from "../text/text";
import { inSteps } from "./entries";

/** Gives ids that look the same one spelling. It also turns 12.0 into 12, as pandas writes that in a column of floats. */
export const normalizeId = (id: string): string =>
  id
    .normalize()
    .replaceAll("\u00a0", " ")
    .replace(/^(-?\d+)\.0$/, "$1");

/** Assigns numbers to ids, in order of first appearance. */
export class Ids {
  readonly names: string[] = [];
  readonly #numbers = new Map<string, number>();

  numberOf(id: string): number {
    let number = this.#numbers.get(id);
    if (number === undefined) {
      const copy = detached(id);
      const name = normalizeId(copy);
      number = name === copy ? this.names.push(copy) - 1 : this.numberOf(name);
      this.#numbers.set(copy, number);
    }
    return number;
  }

  /** Ids that differ only in case, width or a last full stop stay distinct, as many real ones are, but may be typos. */
  async notifyOfLookalikes(column: string, reading: Reading): Promise<void> {
    const { names } = this;
    const byFolded = new Map<string, string>();
    let pair: string[] | undefined;
    await inSteps(names.length, reading, (first, end) => {
      for (let number = first; number < end && !pair; number++) {
        const name = names[number];
        const folded = name
          .normalize("NFKC")
          .toLowerCase()
          .replace(/[.\0]$/, "");
        if (folded === name) continue;
        const twin = this.#numbers.has(folded) ? folded : byFolded.get(folded);
        if (twin) pair = [twin, name];
        byFolded.set(folded, name);
      }
    });
    if (pair)
      reading.notify(
        `${quote(column)} has ids that look alike, and are kept apart: ${pair.map(quote).join(" and ")}.`,
      );
  }
}

/** Whole numbers come first, by value. So the same ids give the same columns, whatever the order of the lines. */
export function sortIds(ids: Iterable<string>): string[] {
  const [numbers, words]: string[][] = [[], []];
  for (const id of ids) (/^(0|[1-9]\d{0,14})$/.test(id) ? numbers : words).push(id);
  return [...Array.from(Float64Array.from(numbers).sort(), String), ...words.sort()];
}
