import { toRows } from "../../lib";
import { gaussian } from "../production/support";
import { factorData, mapCells, withCell, withMissing } from "../support/data";
import { runGuide } from "./support";

const NAMES = [..."abcdefgh"];
const PERIODS = ["normal", "next-week", "monday", "tuesday", "wednesday"];

test("the guide finds each fault and its column, also after a wild cell, with few false alarms", () => {
  const errors = gaussian(5000, 8, 2).data;
  const clean = mapCells(factorData(5000, 8, 1, 2, 0), (x, i, j) => x + 0.3 * errors[8 * i + j] + i / 20_000);
  let X = withCell(withMissing(clean, 0.03, 3), 2100, 2, -9999);
  X = withCell(X, 4500, 5, clean.data[8 * 4500 + 5] + 5);
  const lines = toRows(X).map((row, i) => [`t${i}`, ...row].join().replaceAll("NaN", ""));
  const files = PERIODS.map((name, at) => [
    `${name}.csv`,
    [["time", ...NAMES], ...lines.slice(1000 * at, 1000 * (at + 1))].join("\n"),
  ]);
  const alarms = runGuide("monitoring.md", Object.fromEntries(files), "console.log(JSON.stringify(alarms));");
  expect(alarms).toContainEqual({ time: "t2100", column: "c" });
  expect(alarms).toContainEqual({ time: "t4500", column: "f" });
  expect(alarms.length).toBeLessThan(15);
});
