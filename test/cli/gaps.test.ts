// Tables with gaps on the command line: the models that take them, and --on-missing for the others.
import { readFileSync } from "node:fs";
import { parse } from "papaparse";
import { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA, toRows } from "../../lib";
import { loadDataset } from "../../scripts/datasets";
import { scratchFolder } from "../io/support";
import { expectClose, sum } from "../support/assertions";
import { rareOnes, withMissing } from "../support/data";
import { commandLineIn, dataFile } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);
const wine = loadDataset("wine");
const rows = toRows(withMissing(wine.matrix, 0.05, 1));
const lines = rows.map((row, i) => [`wine ${i}`, ...row].join().replaceAll("NaN", ""));
const csvOf = (some) => [["name", ...wine.featureNames].join(), ...some].join("\n");
save(csvOf(lines), "gappy.csv");
save(csvOf(lines.slice(0, 60)), "first.csv");
save(csvOf(lines.slice(60)), "second.csv");

const isComplete = (row) => row.every(Number.isFinite);
const means = wine.featureNames.map((_, j) => {
  const cells = rows.map((row) => row[j]).filter(Number.isFinite);
  return sum(cells) / cells.length;
});
const mended = {
  drop: rows.filter(isComplete),
  mean: rows.map((row) => row.map((cell, j) => (Number.isNaN(cell) ? means[j] : cell))),
};
const notes = {
  drop: `note: left out ${rows.length - mended.drop.length} rows with a missing cell.\n`,
  mean: `note: filled ${rows.flat().filter(Number.isNaN).length} missing cells with the column's mean.\n`,
};
const bodyOf = (csv) => parse<string[]>(csv.trimEnd()).data.slice(1);
const numbersIn = (csv) => bodyOf(csv).flatMap(([, ...cells]) => cells.map(Number));

test("--model probabilistic fits, describes, transforms and imputes as the library does", async () => {
  const flags = ["--model", "probabilistic", "--scale", "--noise", "column", "--max-components", "4"];
  const fit = run(["fit", "gappy.csv", "--label", "name", ...flags, "-o", "gaps.model", "--json"]);
  expect(fit).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^note: .* at 4 .*--max-components/),
  });
  const model = await new ProbabilisticPCA({ scale: true, noise: "column", maxComponents: 4 }).fit(rows);
  for (const name of ["components", "mean", "scale", "columnNoise", "explainedVariance"])
    expectClose(JSON.parse(fit.stdout)[name], model[name], 1e-6, name);
  expect(succeed(["info", "gaps.model"])).toMatch(/ProbabilisticPCA.*Noise variance.*converged/s);
  expectClose(
    numbersIn(succeed(["transform", "gaps.model", "gappy.csv"])),
    (await model.transform(rows)).data,
    1e-6,
  );
  expectClose(
    numbersIn(succeed(["impute", "gaps.model", "gappy.csv"])),
    (await model.impute(rows)).data,
    1e-6,
  );

  const streamed = JSON.parse(succeed(["fit", "gappy.csv", ...flags, "--low-memory", "--json"]));
  expect(streamed.lowerBounds.at(-1) / model.lowerBounds.at(-1)).toBeCloseTo(1, 3);
});

test("-k auto reaches LogisticPCA, and info names the method", async () => {
  const flags = ["--model", "logistic", "-k", "auto", "--max-components", "3"];
  const printed = JSON.parse(succeed(["fit", dataFile("votes"), ...flags, "-o", "votes.model", "--json"]));
  const model = await new LogisticPCA({ nComponents: "auto", maxComponents: 3 }).fit(
    loadDataset("votes").matrix,
  );
  expectClose(printed.components, model.components, 1e-6);
  expect(printed.method).toBe("bayes");
  expect(succeed(["info", "votes.model"])).toMatch(/Method +bayes/);
});

test("a fit's warning is one note, with flags, and stands in the report", () => {
  save(toRows(rareOnes(1500, 30)).join("\n"), "rare.csv");
  const args = ["fit", "rare.csv", "--no-header", "--model", "logistic", "--report", "rare.html"];
  expect(run([...args, "--method", "tipping"]).stderr).toMatch(
    /^note: LogisticPCA learnt nothing.*Use --method bayes\.\n$/,
  );
  expect(bytesOf("rare.html").toString()).toMatch(/class="warning">LogisticPCA learnt nothing/);
  expect(run([...args, "--method", "tipping", "--quiet"]).stderr).toBe("");
});

describe.each(["drop", "mean"])("--on-missing %s", (action) => {
  const flags = ["--label", "name", "-k", "2", "--on-missing", action];

  test.each([
    ["PCA of two files", ["first.csv", "second.csv"], PCA],
    ["PCA of a pipe", ["-"], PCA],
    ["IncrementalPCA", ["gappy.csv", "--model", "incremental"], IncrementalPCA],
  ])("gives the %s with its gaps mended, and counts them", async (_, args, Class) => {
    const { stdout, stderr } = run(["fit", ...args, ...flags, "--json"], csvOf(lines));
    expect(stderr.replace(/.*"proline" has over 99%.*\n/, "")).toBe(notes[action]);
    const expected = await new Class({ nComponents: 2 }).fit(mended[action]);
    for (const name of ["components", "mean", "singularValues"])
      expectClose(JSON.parse(stdout)[name], expected[name], 1e-9, name);
  });

  test("transform mends them too, and keeps each label with its row", async () => {
    succeed(["fit", "gappy.csv", ...flags, "-o", "pca.model"]);
    const { stdout, stderr } = run(["transform", "pca.model", "gappy.csv", "--on-missing", action]);
    expect(stderr).toBe(notes[action]);
    expectClose(
      numbersIn(stdout),
      (await new PCA({ nComponents: 2 }).fitTransform(mended[action])).data,
      1e-9,
    );
    const names = rows.flatMap((row, i) => (action === "mean" || isComplete(row) ? [`wine ${i}`] : []));
    expect(bodyOf(stdout).map(([name]) => name)).toEqual(names);
  });
});

test("transform refuses to fill from a model that has no means", () => {
  succeed(
    ["fit", "-", "--label", "cultivar", "--no-center", "-o", "raw.model"],
    readFileSync(dataFile("wine")),
  );
  expect(run(["transform", "raw.model", "gappy.csv", "--on-missing", "mean"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--no-center"),
  });
});

test.each([
  [[], 1, /line 2, .*ProbabilisticPCA \(--model probabilistic\).*--on-missing/],
  [["--on-missing", "error"], 1, /line 2, /],
  [["--on-missing", "drop"], 1, /left out 3 rows.*0 rows/s],
  [["--on-missing", "mean", "--feature", "c"], 1, /"c" has no value.*--label c/],
  [["--on-missing", "mean", "--model", "probabilistic"], 2, /--on-missing is for --model pca or incremental/],
  [["--model", "logistic", "--method", "bayes", "--ridge", "1"], 2, /--ridge is for --method tipping/],
  [["--model", "probabilistic", "-k", "1", "--max-components", "2"], 2, /--max-components is for -k auto/],
  [["-k", "auto"], 2, /-k must be/],
])("fit %j is refused", (flags, status, message) => {
  const result = run(["fit", "-", "--json", ...flags], "a,b,c\n1,,\n,2,\n4,,\n");
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
});
