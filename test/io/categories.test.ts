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

test("a missing file among others is named", () => {
  expect(run(["fit", "absent.csv", dataFile("penguins"), "--all-categories"]).stderr).toMatch(
    /absent\.csv.*no such file/i,
  );
});

test("a report tells apart the levels of a category with a long name", () => {
  const rows = Array.from(
    { length: 30 },
    (_, i) => `${Math.sin(i)},${Math.cos(3 * i)},${["Left", "Right", "Green"][i % 3]}`,
  );
  const path = save(`x,y,How do you intend to vote in the election\n${rows.join("\n")}\n`, "vote.csv");
  succeed(["fit", path, "--all-categories", "--scale", "--report", "vote.html"]);
  const levels = /<section id="levels">.*?<\/section>/s.exec(bytesOf("vote.html").toString())[0];
  for (const level of ["Left", "Right", "Green"]) expect(levels).toContain(`…=${level}<`);
});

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
  expect(notices).toMatch(/not taken for categories: "name".*\n.*only in case or spaces/);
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

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const quiet = { onNotice() {} };

describe("a word for a gap", () => {
  const answers = (words) =>
    `x,y,pain\n${times(30, (i) => `${i / 4},${(i * 7) % 11},${words[i % 3]}`).join("\n")}\n`;

  test("None is a level, unless it is called missing, and impute keeps it", async () => {
    const text = answers(["None", "Mild", "Severe"]);
    const path = save(text, "pain.csv");
    expect((await contentsOf(path, { categories: true })).columns).toContain("pain=None");
    const { columns, notices } = await contentsOf(path, { categories: true, missing: ["none"] });
    expect(columns).toEqual(["x", "y", "pain=Mild", "pain=Severe"]);
    expect(notices).not.toMatch(/read as missing/);
    succeed(["fit", path, "--all-categories", "--model", "probabilistic", "-k", "1", "-o", "pain.model"]);
    expect(succeed(["impute", "pain.model", path])).toBe(text);
  });

  test("NA is a gap, with a notice, unless it is listed", async () => {
    const path = save(answers(["NA", "EU", "AS"]), "region.csv");
    const found = await contentsOf(path, { categories: true });
    expect(found.rows[0].slice(2)).toEqual([Number.NaN, Number.NaN]);
    expect(found.notices).toMatch(/"NA" is read as missing.*"pain"/);
    const categories = { pain: ["AS", "EU", "NA"] };
    expect((await contentsOf(path, { categories })).rows[0].slice(2)).toEqual([0, 0, 1]);
    const table = await readTable(path, { categories, ...quiet });
    save(await (await newProbabilistic({ nComponents: 1 }).fit(table)).toBuffer(), "region.model");
    expect(succeed(["impute", "region.model", path])).toBe(answers(["NA", "EU", "AS"]));
  });

  test("PCA's advice names the category, and works", () => {
    const path = save(answers(["", "Mild", "Severe"]), "gap.csv");
    expect(run(["fit", path, "--all-categories"]).stderr).toMatch(/\("pain"\).*--label pain,/);
    succeed(["fit", path, "--all-categories", "--label", "pain"]);
  });
});

test("a source finds the levels again once its file has changed", async () => {
  const source = read(save("x,g\n1.5,a\n2,b\n4,a\n", "grow.csv"), { categories: true, ...quiet });
  expect((await newPca().fit(source)).categories).toEqual({ g: ["a", "b"] });
  save("x,g\n1.5,a\n2,b\n4,a\n3,c\n", "grow.csv");
  expect((await newPca().fit(source)).categories).toEqual({ g: ["a", "b", "c"] });
});

test("1.0 is the level 1", async () => {
  const path = save("x,g\n1.5,1\n2,-2\n3,1.0\n4,-2.0\n");
  for (const categories of [["g"], { g: ["1", "-2"] }, { g: ["1.0", "-2.0"] }])
    expect((await contentsOf(path, { categories })).rows.map((row) => row.slice(1).join(""))).toEqual([
      "10",
      "01",
      "10",
      "01",
    ]);
});

describe("answers that look like numbers at first", () => {
  const kids = ["0", "1", "2", "3+"];
  const row = (i) => [
    i / 8,
    ["Yes", "No", "Unsure"][i % 3],
    kids[i % 4],
    i < 1100 ? "" : "uv"[i % 2],
    i < 1100 ? "" : i / 2,
  ];
  const text = ["x,sure,kids,late,weight", ...times(1200, row)].join("\n");
  const categories = { sure: ["No", "Unsure", "Yes"], kids, late: ["u", "v"] };

  test("are categories in a file, a pipe and records, and late numbers stay numbers", async () => {
    const { columns, notices } = await contentsOf(save(text), { categories: true });
    expect(columns.at(-1)).toBe("weight");
    expect(notices).toMatch(/"kids" holds both numbers and words/);
    const records = times(1200, row).map(([x, sure, kids, late, weight]) => ({
      x,
      sure,
      kids,
      late: late || null,
      weight: weight || null,
    }));
    expect(await toTable(records, { categories: true, ...quiet })).toMatchObject({ columns, categories });
    const flags = ["--all-categories", "--on-missing", "drop", "--json"];
    expect(JSON.parse(succeed(["fit", "-", ...flags], text))).toMatchObject({
      featureNames: columns,
      categories,
    });
  });

  test("have the levels of a file that has only the numbers", () => {
    const files = [
      save("x,kids\n1.5,0\n2,1\n4,0\n", "few.csv"),
      save("x,kids\n1.5,2\n2,3+\n4,2\n", "many.csv"),
    ];
    expect(JSON.parse(succeed(["fit", ...files, "--all-categories", "--json"])).categories).toEqual({ kids });
  });

  test("are otherwise refused with the flag, as is a word among measurements", () => {
    expect(run(["fit", save(text)]).stderr).toMatch(/"Unsure" where a number.*--category sure/);
    const typo = save("x,y\n1.5,1\n2.5,2\n1.5,4\n3.5,3\noops,5\n");
    expect(run(["fit", typo, "--all-categories"]).stderr).toMatch(/"oops" where a number/);
  });
});

test.each([
  [true, ["x", "y"], "x y"],
  [true, ["b", "x"], "b=u b=v x"],
  [true, ["x..y"], "x a=p a=q y"],
  [["a"], ["y", "a", "x"], "y a=p a=q x"],
  [["a"], ["x..y"], "x a=p a=q y"],
  [["a"], ["a"], "a=p a=q"],
  [["a"], ["y", "x"], "y x a=p a=q"],
  [["a"], ["v", "a", "x"], "v_0 v_1 a=p a=q x"],
  [{ a: ["p", "q"] }, ["y", "a=p", "a=q", "x"], "y a=p a=q x"],
])("the categories %j and the columns %j give %s", async (categories, columns, expected) => {
  const records = times(6, (i) => ({ x: i + 0.5, a: "pq"[i % 2], y: -1 - i, b: "uv"[i % 2], v: [7, 8] }));
  const table = await toTable(records, { categories, columns, ...quiet });
  const first = { x: 0.5, y: -1, "a=p": 1, "a=q": 0, "b=u": 1, "b=v": 0, v_0: 7, v_1: 8 };
  expect(table.columns.join(" ")).toBe(expected);
  expect(toRows(table)[0]).toEqual(table.columns.map((name) => first[name]));
});

test("a known category whose key no object has is missing, but a mistyped name is refused", async () => {
  const categories = { g: ["a", "b"] };
  const rows = [[1, Number.NaN, Number.NaN]];
  expect(toRows(await toTable([{ x: 1 }], { categories }))).toEqual(rows);
  expect((await contentsOf(save('{"x": 1}\n', "one.jsonl"), { categories })).rows).toEqual(rows);
  await expectError(() => toTable([{ x: 1 }], { categories: ["g"] }), "ERR_INVALID_INPUT", {
    mentions: ['"g"'],
  });
});

test.each([[[]], [["--low-memory"]]])("--color makes a label of a column of numbers, with %j", (flags) => {
  const fit = [
    "fit",
    dataFile("penguins"),
    "--all-categories",
    "--scale",
    "--model",
    "probabilistic",
    "-k",
    "2",
  ];
  succeed([...fit, ...flags, "--max-iter", "3", "--report", "y.html", "--color", "year"]);
  expect(bytesOf("y.html").toString()).toMatch(
    /19 cells were missing\. Left out of the fit: year\..*coloured by <b>year/s,
  );
});
