import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { parse } from "papaparse";
import { devices, IncrementalPCA, LogisticPCA, load, PCA, toRows } from "../../lib";
import { loadDataset } from "../../scripts/datasets";
import { contentsOf, fixture, germanExcel, scratchFolder } from "../io/support";
import { expectClose } from "../support/assertions";
import { commandLineIn, dataFile, VOTES } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);
const votes = loadDataset("votes");
const wine = loadDataset("wine");
const WINE = readFileSync(dataFile("wine"), "utf8");
const WINE_LABEL = WINE.slice(0, WINE.indexOf(","));
const LOGISTIC = ["--model", "logistic", "-k", "2", "--label", "party"];
const cellsOf = (csv) => parse<string[]>(csv.trimEnd(), { delimiter: "," }).data;
const reversed = (csv) =>
  cellsOf(csv)
    .map((cells) => cells.toReversed().join())
    .join("\n");

let firstFit: ReturnType<typeof run>;
beforeAll(() => {
  firstFit = run(["fit", dataFile("votes"), ...LOGISTIC, "-o", "votes.model", "--json"]);
});

describe("fit", () => {
  test("--json prints the library's attributes and nothing else", async () => {
    expect(firstFit).toMatchObject({ status: 0, stderr: "" });
    const printed = JSON.parse(firstFit.stdout);
    const model = await new LogisticPCA().fit(votes.matrix);
    expect(printed).toMatchObject({
      kind: "logistic",
      nComponents: 2,
      nFeaturesIn: 16,
      nSamplesSeen: 435,
      converged: true,
      featureNames: votes.featureNames,
    });
    for (const name of ["components", "bias", "lowerBounds", "explainedDevianceRatio"])
      expectClose(printed[name], model[name], 1e-6, name);
  });

  test("a German Excel's votes, and gzipped ones from a pipe, give the very same model file", () => {
    const inWords = VOTES.replace(/,1\b/g, ",WAHR").replace(/,0\b/g, ",FALSCH");
    succeed([
      "fit",
      save(germanExcel(`Abstimmungen 1984${",".repeat(16)}\n${inWords}`)),
      ...LOGISTIC,
      "-o",
      "german.model",
    ]);
    succeed(["fit", "-", ...LOGISTIC, "-o", "piped.model"], gzipSync(VOTES));
    expect(bytesOf("german.model").equals(bytesOf("votes.model"))).toBe(true);
    expect(bytesOf("piped.model").equals(bytesOf("votes.model"))).toBe(true);
  });

  test("--low-memory reaches the same bound", () => {
    const { lowerBounds } = JSON.parse(
      succeed(["fit", dataFile("votes"), ...LOGISTIC, "--low-memory", "--json"]),
    );
    expect(lowerBounds.at(-1) / JSON.parse(firstFit.stdout).lowerBounds.at(-1)).toBeCloseTo(1, 3);
  });

  test.each([
    [["-k", "0.8", "--scale", "--whiten"], new PCA({ nComponents: 0.8, scale: true, whiten: true })],
    [["-k", "2", "--no-center", "--solver", "svd"], new PCA({ nComponents: 2, center: false })],
    [
      ["--model", "incremental", "-k", "2", "--batch-size", "7"],
      new IncrementalPCA({ nComponents: 2, batchSize: 7 }),
    ],
  ])("%j reach the estimator, over files whose columns differ in order", async (flags, expected) => {
    const [header, ...lines] = WINE.trimEnd().split("\n");
    save([header, ...lines.slice(0, 50)].join("\n"), "first.csv");
    save(germanExcel(reversed([header, ...lines.slice(50)].join("\n"))), "second.csv");
    succeed(["fit", "first.csv", "second.csv", "--label", WINE_LABEL, ...flags, "-o", "wine.model"]);
    const model = await load(join(folder, "wine.model"));
    expectClose(await model.transform(wine.matrix), await expected.fitTransform(wine.matrix), 1e-7);
  });

  test("says in a pipe what it set aside, unless quiet", () => {
    const args = ["fit", "-", "--json"];
    const table = "Title\nid,x,y\n7,1,2\n8,2,5\n9,4,4\n";
    expect(run(args, table).stderr).toMatch(
      /^note: standard input: left out line 1.*\nnote: .*"id".*--feature id\.\n$/,
    );
    expect(run([...args, "--quiet"], table).stderr).toBe("");
  });
});

describe("transform and impute", () => {
  test("transform carries labels, and finds features by name", async () => {
    const model = await load(join(folder, "votes.model"));
    const [header, ...rows] = cellsOf(
      succeed(["transform", "votes.model", "-"], reversed(VOTES).replace("crime", "CRIME")),
    );
    expect(header).toEqual(["party", "PC1", "PC2"]);
    expect(rows.map(([party]) => party)).toEqual(votes.labels);
    expectClose(
      rows.flatMap((row) => row.slice(1).map(Number)),
      (await model.transform(votes.matrix)).data,
      1e-12,
    );
  });

  test("a .npy output has its labels beside it", async () => {
    const model = await load(join(folder, "votes.model"));
    expect(run(["transform", "votes.model", dataFile("votes"), "-o", "scores.npy"]).stderr).toContain(
      "scores.labels.csv",
    );
    expect((await contentsOf(join(folder, "scores.npy"))).rows).toEqual(
      toRows(await model.transform(votes.matrix)),
    );
    expect(bytesOf("scores.labels.csv").toString()).toBe(`party\n${votes.labels.join("\n")}\n`);
  });

  test("impute fills the gaps, and keeps the file's other cells and its order of columns", async () => {
    const model = await LogisticPCA.load(join(folder, "votes.model"));
    succeed(["impute", "votes.model", save(reversed(VOTES)), "-o", "filled.csv"]);
    const [header, ...rows] = cellsOf(reversed(bytesOf("filled.csv").toString()));
    expect(header).toEqual(["party", ...votes.featureNames]);
    expectClose(
      rows.flatMap((row) => row.slice(1).map(Number)),
      (await model.impute(votes.matrix)).data,
      1e-12,
    );
  });

  test("names and labels stay text in a spreadsheet, and ids keep their zeros", () => {
    const labels = ["=1+1", "@SUM(A1)", "+A1", "-2+3", '"a;=b"', '"=x\ny"', "007", "-5", "-1.5e-7"];
    save(`=name,x,y\n${labels.map((label, row) => `${label},${row},${row % 3}`).join("\n")}`, "formulas.csv");
    succeed(["fit", "formulas.csv", "--label", "=name", "-o", "formulas.model"]);
    const written = succeed(["transform", "formulas.model", "formulas.csv"]);
    expect(cellsOf(written).map(([label]) => label)).toEqual([
      "'=name",
      "'=1+1",
      "'@SUM(A1)",
      "'+A1",
      "'-2+3",
      "a;=b",
      "'=x\ny",
      "007",
      "-5",
      "-1.5e-7",
    ]);
    expect(written).toContain('\n"a;=b",');
  });

  test("without names, features are matched by position", () => {
    succeed(["fit", "-", "-k", "1", "-o", "plain.model"], readFileSync(fixture("fortran.npy")));
    const [, [score]] = cellsOf(succeed(["transform", "plain.model", "-"], "a,b,c\n10,0,-25\n"));
    expect(Math.abs(Number(score))).toBeCloseTo(Math.hypot(9.75, 0.5, 25.75) / 2, 10);
    expect(run(["transform", "plain.model", "-"], "a,b\n1,2\n").stderr).toMatch(/3 features.*has 2/);
  });
});

test("a file without names is matched to a model that has them by position, and that is said", () => {
  const { stdout, stderr } = run(["transform", "votes.model", "-"], VOTES.slice(VOTES.indexOf("\n")));
  expect(stderr).toMatch(/^note: .*no names.*order of the model's features/);
  expect(cellsOf(stdout).slice(1)).toEqual(
    cellsOf(succeed(["transform", "votes.model", "-"], VOTES)).slice(1),
  );
});

test("a model can come from standard input", () => {
  expect(succeed(["info", "-"], bytesOf("votes.model"))).toContain("LogisticPCA");
  expect(cellsOf(succeed(["impute", "-", dataFile("votes")], bytesOf("votes.model")))).toHaveLength(436);
});

test("info describes a model", () => {
  expect(succeed(["info", "votes.model"])).toMatch(
    /LogisticPCA.*435.*16: "handicapped-infants".*of the deviance.*converged/s,
  );
  expect(JSON.parse(succeed(["info", "votes.model", "--json"]))).toMatchObject(JSON.parse(firstFit.stdout));
});

test("doctor says what devices() knows", () => {
  const { cpu, cuda } = JSON.parse(succeed(["doctor", "--json"]));
  expect(cpu).toEqual(devices().cpu);
  const text = succeed(["doctor"]);
  for (const fact of [cpu.blas, cpu.simd, cuda.reason ?? cuda.cards[0].name]) expect(text).toContain(fact);
});

test("--help has examples", () => {
  expect(succeed(["--help"])).toContain("pca-native fit votes.csv");
  expect(succeed(["fit", "--help"])).toMatch(/--max-iter.*--label.*Examples:/s);
});

test.each([
  [["fit", "missing.csv", "-o", "out"], 1, /missing\.csv.*no such file/],
  [["fit", dataFile("votes"), "-o", "out"], 1, /line 2, column 12 \("synfuels.*missing.*--model logistic/],
  [
    ["fit", dataFile("digits"), "--label", "digit", "--model", "logistic", "-o", "out"],
    1,
    /line 2, column 4 .*found 5.*--label pixel_0_2/,
  ],
  [["fit", dataFile("wine"), "-k", "99", "-o", "out"], 2, /-k .*99/],
  [["fit", dataFile("wine"), "--max-iter", "5", "-o", "out"], 2, /--max-iter is for --model logistic/],
  [["fit", dataFile("wine"), "--modle", "pca", "-o", "out"], 2, /Did you mean --model/],
  [["fit", dataFile("wine"), "-o", "out", "--report", "nowhere/report.html"], 1, /nowhere.*cannot write/],
  [
    ["transform", "votes.model", dataFile("wine"), "-o", "out"],
    1,
    /no column is named "handicapped-infants"/,
  ],
  [["transform", "votes.model", dataFile("votes"), "-o", "./votes.model"], 2, /would be overwritten/],
  [["transform", "-", "-", "-o", "out"], 2, /only once/],
  [["info", "missing.model"], 1, /missing\.model.*no such file/],
  [["info", dataFile("votes")], 1, /model/],
])("mistake %#: one message, an exit code and no file", (args, status, message) => {
  const result = run(args);
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
  expect(existsSync(join(folder, "out"))).toBe(false);
});
