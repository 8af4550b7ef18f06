// Aligned refits, transform -k and diagnose, on tables whose components can be read off.
import { join } from "node:path";
import { contentsOf, scratchFolder } from "../io/support";
import { expectClose } from "../support/assertions";
import { cellsIn, csvOf, driftingTables, withOpposites } from "./drifting-tables";
import { commandLineIn, dataFile } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);
const { freshScores } = driftingTables(folder, save);
const DRIFT = { largestAngle: expect.closeTo(Math.PI / 6, 6), meanAngle: expect.closeTo(Math.PI / 12, 6) };
const numbersIn = (csv) => cellsIn(csv).slice(1).flat().map(Number);

beforeAll(() => {
  succeed(["fit", "old.csv", "-k", "2", "-o", "old.model"]);
  succeed(["fit", dataFile("votes"), "--model", "logistic", "--max-iter", "2", "-o", "votes.model"]);
});

describe("fit --align-to", () => {
  test("refits in place, finds the features by name, and tells the drift", () => {
    save(bytesOf("old.model"), "live.model");
    const args = [
      "fit",
      "fresh.csv",
      "--align-to",
      "live.model",
      "-o",
      "live.model",
      "--json",
      "--report",
      "live.html",
    ];
    const { stdout, stderr } = run(args);
    expect(stderr).toBe(`note: fresh.csv: left out "extra", not among the reference's features.\n`);
    expect(JSON.parse(stdout)).toMatchObject({
      nComponents: 2,
      featureNames: ["x", "y", "=z"],
      drift: DRIFT,
    });
    expectClose(freshScores("live.model"), withOpposites([2, 0], [0, 3], [0, 0]).flat(), 1e-12);
    expect(succeed(["info", "live.model"])).toMatch(/Drift +0\.262 radians .* 0\.524 at most/);
    expect(String(bytesOf("live.html"))).toMatch(/Drift<\/dt><dd>0\.262 radians/);
  });

  test("takes the kind and the options of the reference, but not its half-life", () => {
    const flags = ["--model", "incremental", "-k", "2", "--whiten", "--normalize", "--half-life", "1000"];
    const first = JSON.parse(succeed(["fit", "old.csv", ...flags, "-o", "unit.model", "--json"]));
    expect(first).toMatchObject({ normalize: true, halfLife: 1000 });
    expect(first).not.toHaveProperty("drift");
    expect(succeed(["info", "unit.model"])).toMatch(/unit length\nHalf-life +1,000 rows/);

    const args = [
      "fit",
      "fresh.csv",
      "--align-to",
      "-",
      "--align-mode",
      "match",
      "-o",
      "next.model",
      "--json",
    ];
    const next = JSON.parse(succeed(args, bytesOf("unit.model")));
    expect(next).toMatchObject({ kind: "incremental", normalize: true, drift: DRIFT });
    expect(next).not.toHaveProperty("halfLife");
    expectClose(freshScores("next.model").slice(0, 8), withOpposites([1, 0], [0, 1]).flat(), 1e-12);
  });

  test("reads a long table with the reference's columns and meaning of an absent cell", () => {
    const lines = [...Array(60).keys()].map((at) => [`u${at % 20}`, `i${at % 7}`, 1 + (at % 5)]);
    save(csvOf(["user", "item", "rating"], lines), "ratings.csv");
    save(csvOf(["user", "item", "rating"], [...lines, ["u1", "new", 5]]), "later.csv");
    const flags = ["--triplets", "1,2,3", "--max-iter", "3", "-o", "ratings.model"];
    succeed(["fit", "ratings.csv", ...flags, "--absent", "missing", "--model", "probabilistic", "-k", "1"]);
    expect(run(["fit", "later.csv", ...flags, "--align-to", "ratings.model"]).stderr).toMatch(
      /reference's features: "new"/,
    );
    expect(JSON.parse(succeed(["info", "ratings.model", "--json"]))).toMatchObject({
      nFeaturesIn: 7,
      absent: "missing",
    });
  });
});

test("transform -k keeps the first components", () => {
  const scores = succeed(["transform", "old.model", "old.csv", "-k", "1"]);
  expect(scores).toMatch(/^PC1\n/);
  expectClose(numbersIn(scores), [3, -3, 0, 0, 0, 0], 1e-12);
});

describe("diagnose", () => {
  save("id,=z,x,y\nusual,0.1,3,2\nfar,0.1,300,0\noff,-9,0,0\ngap,,1,1\n", "today.csv");
  const args = ["diagnose", "old.model", "today.csv", "--on-missing", "drop"];
  // The components are x and y, with variances of 18 / 5 and 8 / 5.
  const expected = [
    [9 / 3.6 + 4 / 1.6, 0.01, 0, 0],
    [90_000 / 3.6, 0.01, 1, 0],
    [0, 81, 0, 1],
  ].flat();

  test("writes each row's labels, distances, flags and worst column, and counts the flagged rows", () => {
    const { stdout, stderr } = run(args);
    const [header, ...rows] = cellsIn(stdout);
    expect(header).toEqual(["id", "t2", "q", "t2Exceeded", "qExceeded", "worstColumn"]);
    expectClose(
      rows.flatMap((row) => row.slice(1, 5).map(Number)),
      expected,
      1e-9,
    );
    expect([rows[2][0], rows[2][5]]).toEqual(["off", "'=z"]);
    expect(stderr).toMatch(
      /flagged 2 of 3 rows \(66\.7%\): 1 with t2 above [\d.]+, and 1 with q above [\d.]+\.\n$/,
    );
  });

  test("--alpha moves the limits, and .npy has its text beside it", async () => {
    expect(run([...args, "--alpha", "0.9", "-o", "checked.npy"]).stderr).toMatch(
      /flagged 3 of 3.*"id", "worstColumn" went to/s,
    );
    const { rows } = await contentsOf(join(folder, "checked.npy"));
    expectClose(rows[2], [0, 81, 0, 1], 1e-9);
    expect(String(bytesOf("checked.labels.csv"))).toMatch(/^id,worstColumn\n.*\noff,"'=z"\n$/s);
  });

  test("--on-missing mean leaves a missing cell out, and flags add the alarm and the shares", () => {
    const flags = ["--on-missing", "mean", "--flagged", "--contributions", "--limits", "gaussian"];
    const [header, ...rows] = cellsIn(succeed(["diagnose", "old.model", "today.csv", ...flags]));
    expect(header.slice(5)).toEqual(["worstColumn", "flagged", "share_x", "share_y", "share_=z"]);
    expect(rows.map((row) => row[6])).toEqual(["0", "1", "1", "0"]);
    expectClose([...rows[2].slice(7), rows[3][9]].map(Number), [0, 0, 1, 0], 1e-9);
  });

  test("calibrate moves the limits to those of other rows", () => {
    save(`x,y,=z\n${Array.from({ length: 50 }, (_, i) => `${i % 5},${i % 3},${i}`).join("\n")}`, "wild.csv");
    succeed(["calibrate", "old.model", "wild.csv", "-o", "calibrated.model"]);
    expect(run(args.with(1, "calibrated.model")).stderr).toMatch(/0 with q above \d{4}/);
    expect(run(["calibrate", "votes.model", "wild.csv", "-o", "none.model"])).toMatchObject({ status: 2 });
  });

  test("a row with no observed cell has no worst column", () => {
    succeed(["fit", "old.csv", "--model", "probabilistic", "-k", "1", "-o", "gaps.model"]);
    const rows = cellsIn(succeed(["diagnose", "gaps.model", "-"], "id,x,y,=z\nnone,,,\noff,0,0,50\n"));
    expect(rows.map((row) => row.at(-1))).toEqual(["worstColumn", "", "'=z"]);
  });
});

// A table that does not exist shows that the refusal comes before any reading.
test.each([
  ["fit none.csv --json --align-to old.model -k 3", 1, /^error: (?!none).*(-k|components)/],
  ["fit none.csv --json --align-to old.model --whiten", 1, /--whiten/],
  ["fit none.csv --json --align-mode match", 2, /--align-mode needs --align-to/],
  ["fit none.csv --align-to old.model --report old.model", 2, /named twice/],
  ["fit - --json --align-to -", 2, /only once/],
  ["fit old.csv --json --align-to votes.model", 1, /old\.csv: no column is named/],
  ["transform old.model none.csv -k 3", 2, /-k must be an integer from 1 to the model's 2/],
  ["transform votes.model none.csv -k 1", 2, /pca or incremental, but this one is LogisticPCA/],
  ["diagnose votes.model none.csv", 2, /probabilistic, but this one is LogisticPCA/],
  ["diagnose old.model none.csv --alpha 5", 2, /--alpha must be/],
])("%s is refused", (line, status, message) => {
  expect(run(line.split(" "))).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
});

test("--no-resumable leaves out what further fitting needs", () => {
  succeed(["fit", "old.csv", "-k", "2", "--no-resumable", "-o", "final.model"]);
  expect([bytesOf("old.model").includes("resume."), bytesOf("final.model").includes("resume.")]).toEqual([
    true,
    false,
  ]);
  expect(freshScores("final.model")).toEqual(freshScores("old.model"));
});
