import { readFileSync } from "node:fs";
import { toRows } from "../../lib";
import { read, readTable, toTable } from "../../lib/tools/io";
import { commandLineIn, dataFile } from "../cli/support";
import { reloaded } from "../production/support";
import { expectClose, expectError, sum } from "../support/assertions";
import { newPca, newProbabilistic } from "../support/estimators";
import { contentsOf, scratchFolder } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);
const [header, ...lines] = readFileSync(dataFile("penguins"), "utf8").trimEnd().split("\n");
const complete = lines.filter((line) => !line.includes("NA") && !line.includes(",,"));
const csv = (rows, name) => save([header, ...rows].join("\n"), name);
const options = { categories: true, labels: ["year"], onNotice() {} };
const FLAGS = ["--all-categories", "--label", "year", "--scale"];

test("a category's columns stand where it does, and are all missing where it is", async () => {
  const records = [
    { kind: "b", x: 1.5, grade: 2 },
    { kind: null, x: 2.5, grade: 10 },
    { kind: " a", x: 3.5, grade: 2 },
  ];
  const table = await toTable(records, { categories: ["kind", "grade"] });
  expect(table.columns).toEqual(["kind=a", "kind=b", "x", "grade=2", "grade=10"]);
  expect(table.categories).toEqual({ kind: ["a", "b"], grade: ["2", "10"] });
  expect(toRows(table)).toEqual([
    [0, 1, 1.5, 1, 0],
    [Number.NaN, Number.NaN, 2.5, 0, 1],
    [1, 0, 3.5, 1, 0],
  ]);
});

test("a table of words alone is read, with a level that comes last and one in another case", async () => {
  const rows = Array.from({ length: 3000 }, (_, i) => `p${i},${i % 2 ? "red" : "blue"}`);
  const path = save(["name,colour", ...rows, "last,Red"].join("\n"));
  const { columns, notices } = await contentsOf(path, { header: true, categories: true });
  expect(columns).toEqual(["colour=Red", "colour=blue", "colour=red"]);
  expect(notices).toMatch(/"name" stay labels.*\n.*only in case or spaces/);
});

// From R 4.3's FactoMineR: FAMD(na.omit(penguins)[-8])$eig[1:4, 1]
const FAMD_EIGENVALUES = [4.201, 1.99779, 1.4081, 0.69901];

test("a scaled PCA is FAMD: whole, streamed, merged, saved, and from files or a pipe", async () => {
  const path = csv(complete, "complete.csv");
  const create = () => newPca({ nComponents: 4, scale: true });
  const model = await create().fit(await readTable(path, options));
  // FAMD divides by n, and so do we, but only for the levels.
  expectClose(
    model.explainedVariance.map((value, i) => value / FAMD_EIGENVALUES[i]),
    [1, 1, 1, 1],
    1 / 332,
  );
  const halves = [csv(complete.slice(0, 140), "a.csv"), csv(complete.slice(140), "b.csv")];
  const [first, second] = await Promise.all(
    halves.map((half) => readTable(half, { ...options, categories: model.categories })),
  );
  const others = [
    await create().fit(read(path, options)),
    await (await reloaded(await create().partialFit(first))).partialFit(second),
    await (await create().fit(first)).merge(await create().fit(second)),
    JSON.parse(succeed(["fit", ...halves, ...FLAGS, "-k", "4", "--json"])),
    JSON.parse(succeed(["fit", "-", ...FLAGS, "-k", "4", "--json"], readFileSync(path))),
  ];
  for (const other of others) {
    expect(other.categories).toEqual(model.categories);
    expectClose(other.explainedVariance, model.explainedVariance, 1e-9);
  }
  await expectError(async () => model.transform(await readTable(halves[0], options)), "ERR_INVALID_INPUT", {
    mentions: ["model.categories"],
  });
});

test("impute gives probabilities", async () => {
  const table = await readTable(
    csv(
      lines.map((line, i) => (i % 5 ? line : line.replace(/^"\w+"/, ""))),
      "gaps.csv",
    ),
    options,
  );
  const model = await reloaded(await newProbabilistic({ scale: true }).fit(table));
  const species = toRows(await model.impute(table)).map((row) => row.slice(0, 3));
  expectClose(species.map(sum), Array(344).fill(1), 1e-12);
  expect(Math.min(...species.flat())).toBe(0);
  expectClose([model.scale[0] ** 2], [model.mean[0]], 0.01);
});

test("a new file needs no flag, and a new level is a gap or an error", () => {
  const fresh = csv(
    [lines[0].replace("Torgersen", "Anvers"), lines[200].replace('"Gentoo"', "")],
    "fresh.csv",
  );
  succeed(["fit", dataFile("penguins"), ...FLAGS, "--model", "probabilistic", "-o", "gaps.model"]);
  const { stdout, stderr } = run(["impute", "gaps.model", fresh]);
  expect(stderr).toMatch(/"island" has the level "Anvers".*read as missing/);
  expect(stdout).toBe(
    `${[header, lines[0].replace("Torgersen", "Anvers"), lines[200]].join("\n").replaceAll('"', "")}\n`,
  );
  succeed(["fit", dataFile("penguins"), ...FLAGS, "--on-missing", "drop", "-o", "exact.model"]);
  expect(run(["transform", "exact.model", fresh])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/line 2: "island" has the level "Anvers"/),
  });
  expect(run(["fit", dataFile("wine"), "--scale"]).stderr).toMatch(/--category cultivar/);
});

test("the report tells what was missing and left out, and shows the levels", () => {
  succeed([
    "fit",
    dataFile("penguins"),
    ...FLAGS,
    "--model",
    "probabilistic",
    "-k",
    "5",
    "--report",
    "p.html",
    "--color",
    "sex",
    "--title",
    "<b>Birds",
  ]);
  const page = bytesOf("p.html").toString();
  expect(page).toMatch(/<h1>&(lt|#60);b.*19 cells were missing\. Left out of the fit: year\./s);
  expect(page).toContain("coloured by <b>sex</b>");
  expect(page.match(/class="level"/g)).toHaveLength(8);
  expect(page.match(/class="bars loadings"/g)).toHaveLength(5);
});

test("a column has one number in all the report's panels", () => {
  succeed(["fit", dataFile("breast-cancer"), "--scale", "-k", "3", "--report", "c.html"]);
  const entries = [
    ...bytesOf("c.html")
      .toString()
      .matchAll(/<li><b>(\d+)<\/b> (.*?)<\/li>/g),
  ];
  const distinct = (part) => new Set(entries.map((entry) => entry[part])).size;
  expect(entries.length).toBeGreaterThan(distinct(0));
  expect([distinct(1), distinct(2)]).toEqual([distinct(0), distinct(0)]);
});
