import { parse } from "papaparse";
import { commandLineIn } from "./support";

export const withOpposites = (...rows) => rows.flatMap((row) => [row, row.map((cell) => -cell)]);
export const csvOf = (names, rows) => [names, ...rows].join("\n");
export const cellsIn = (csv) => parse<string[]>(csv.trimEnd()).data;

/** Saves old.csv and fresh.csv, in which the first two axes trade places, and y tilts towards z by 30°. */
export function driftingTables(folder, save) {
  save(csvOf(["x", "y", "=z"], withOpposites([3, 0, 0], [0, 2, 0], [0, 0, 0.5])), "old.csv");
  const [cos, sin] = [Math.sqrt(3) / 2, 0.5];
  const fresh = withOpposites([2, 0, 0], [0, 3 * cos, 3 * sin], [0, -sin / 2, cos / 2]);
  const shuffled = fresh.map(([x, y, z], row) => [z, row ** 2, y, x]);
  save(csvOf(["=z", "extra", "Y", "x"], shuffled), "fresh.csv");

  const freshScores = (model) =>
    cellsIn(commandLineIn(folder).succeed(["transform", model, "fresh.csv"]))
      .slice(1)
      .flatMap(([, ...scores]) => scores.map(Number));
  return { freshScores };
}
