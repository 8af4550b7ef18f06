import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { LIMITS } from "../../lib/tools/io/table/limits";
import { commandLineIn, PROGRAM } from "../cli/support";
import { expectError } from "../support/assertions";
import { contentsOf, fixture, scratchFolder } from "./support";

const { folder, save } = scratchFolder();
const parse = (text, options?) => contentsOf(save(text, "table.txt"), options);
const refused = (text, message, options?) =>
  expectError(() => parse(text, options), "ERR_INVALID_INPUT", { mentions: [message] });

/** The matrix that scripts/fixtures/text.py writes. */
const X = [
  [0.5, -1.25, 2],
  [3, 0, 1e-5],
  [-4.5, 6, 0],
  [7, 8.5, -9],
];

test.each([
  ["levels.csv", { rows: X, labels: { column_2: ["1", "2", "1", "2"] } }],
  ["levels-one-column.csv", { rows: X.map(([a]) => [a]), columns: ["a"] }],
  ["one-column.csv", { rows: [[NaN], [1.5], [NaN], [2.5]] }],
  [
    "backslash.csv",
    { rows: X, labels: { word: ["a b", 'c"d', '"', "e"] }, notices: expect.stringContaining("quotes") },
  ],
  ["values.txt", { rows: X }],
  ["indented.txt", { rows: X }],
])("%s is read as it was written", async (name, table) => {
  expect(await contentsOf(fixture(`text/${name}`))).toMatchObject(table);
});

describe("word vectors", () => {
  const textOf = (words) => words.map((word, row) => `${word} ${X[row % 4].join(" ")} \n`).join("");

  test.each([[["the", ",", '"', "of"]], [['"', "the", "of", '"']]])("with the words %j", async (words) => {
    const table = { rows: X, labels: { column_1: words }, notices: expect.stringContaining("quotes") };
    expect(await parse(textOf(words))).toMatchObject(table);
    expect(await parse(`4 3\n${textOf(words)}`)).toMatchObject(table);
  });

  test("a count line that is wrong is reported", async () => {
    expect((await parse(`9 3\n${textOf(["a", "b"])}`)).notices).toMatch(/2 rows.*counts 9/);
  });

  test("a late quote mark is refused, with the option that reads it", async () => {
    const text = textOf([...new Array(6000).fill("word"), '"', "a", '"', "b"]);
    await refused(text, /line 6001.*quotes: "none"/);
    expect((await parse(text, { quotes: "none" })).rows.slice(6000)).toEqual(X);
  });
});

test.each([
  ["[[1,2],[3,4]", /cut short|not a JSON/],
  ["[[1,2],5,[3,4]]", /"5" is no row/],
  ["[[1,2],[3,4]]\n[[5,6],[7,8]]", /line 2: more follows/],
  ["[\n[1,2],\n[3]\n]", /line 3 has 1 values/],
])("the JSON array %j is refused", (text, message) => refused(text, message));

test("a long string beside a long id", async () => {
  const text = 'a"\\ NaN '.repeat(1 << 20);
  const { rows, labels } = await parse(`{"text":${JSON.stringify(text)},"id":9007199254740993,"x":1.5}`);
  expect([rows, labels.id, labels.text[0] === text]).toEqual([[[1.5]], ["9007199254740993"], true]);
});

test("a table too wide to hold its cells one by one", async () => {
  const rows = [1, 2, 3, 4, 5].map((row) => Array.from({ length: 33_000 }, (_, column) => row + column / 4));
  const table = await parse([rows[0].map((_, column) => `x${column}`), ...rows].join("\n"));
  expect([table.columns.at(-1), table.rows.join(";") === rows.join(";")]).toEqual(["x32999", true]);
});

describe("a run of columns", () => {
  const TEXT = "n,a,b,c,a..b\n9,1,2,3,4\n";
  test.each([
    [["a..c"], ["a", "b", "c"]],
    [
      ["C..c", "n..a"],
      ["c", "n", "a"],
    ],
    [["a..b"], ["a..b"]],
    [["c..a..b"], ["c", "a..b"]],
  ])("%j", async (columns, names) => {
    expect((await parse(TEXT, { columns })).columns).toEqual(names);
  });

  test("of a vector's items, and of a sparse file", async () => {
    expect((await parse('{"v":[1,2,3]}', { columns: ["v_1..v_2"] })).rows).toEqual([[2, 3]]);
    expect((await parse("1 1:5 3:6 4:7\n", { columns: ["1..3"] })).rows).toEqual([[5, 0, 6]]);
  });

  test.each([
    ["c..a", /backwards/],
    ["a..z", /no column is named "z"/],
  ])("%s is refused", (run, message) => refused(TEXT, message, { columns: [run] }));
});

describe("a column with no value", () => {
  const { run, succeed } = commandLineIn(folder);
  const lines = (count) => Array.from({ length: count }, (_, row) => `${row % 7},,${row % 5}\n`).join("");
  const featuresOf = (args) => JSON.parse(succeed(["fit", ...args, "-k", "1", "--json"])).featureNames;

  test("is left out of a fit, with a notice", () => {
    const { stdout, stderr } = run(["fit", "-", "--json"], `a,b,c\n${lines(9)}`);
    expect(JSON.parse(stdout).featureNames).toEqual(["a", "c"]);
    expect(stderr).toMatch(/left out "b".*--feature b/);
  });

  test("in its first rows only stays a feature", () => {
    const path = save(`a,b,c\n${lines(1100)}1,2,3\n2,5,1\n`);
    expect(featuresOf([path, "--on-missing", "mean"])).toEqual(["a", "b", "c"]);
  });

  test("that has one too late to be seen is an error", () => {
    const [names, zeros] = [Array.from({ length: 99 }, (_, column) => `x${column}`), ",0".repeat(99)];
    const { status, stderr } = run(
      ["fit", "-", "--json"],
      `b,${names}\n${`${zeros}\n`.repeat(25_000)}5${zeros}\n`,
    );
    expect({ status, stderr }).toEqual({
      status: 1,
      stderr: expect.stringMatching(/line 25002.*--feature b/),
    });
  });
});

test("what is over a limit is refused within a small heap", () => {
  const repeated = (start, text, megabytes) =>
    Buffer.concat([
      gzipSync(start),
      ...new Array(megabytes).fill(gzipSync(text.repeat((1 << 20) / text.length))),
    ]);
  const deep = LIMITS.nesting + 1;
  const cases = [
    [repeated("", "1.5,", 59), `${LIMITS.columns} values`],
    [repeated("", "1.5\t", 8), `${LIMITS.columns} values`],
    [repeated("[", "1.5,", 59), `${LIMITS.columns} values`],
    [repeated('{"a":[', "{},\t", 8), `${LIMITS.columns} values`],
    ["1\t{1:0.5}/1000000000\n", `${LIMITS.columns} values`],
    [`{"x":1,"a":${"[".repeat(deep)}${"]".repeat(deep)}}`, "nested"],
    [repeated("", `${" ".repeat(15)}\n`, 5000), "blank lines"],
    [repeated("a,b\n", "x", 5000), "longer than"],
  ];
  const script = `
    const { readTable } = require(${JSON.stringify(join(PROGRAM, "..", "..", "io"))});
    (async () => {
      for (const path of process.argv.slice(1)) await readTable(path).catch((e) => console.log(e.code, e.message));
    })();`;
  const paths = cases.map(([content], index) => save(content, `limit-${index}`));
  const { stdout } = spawnSync(process.execPath, ["--max-old-space-size=100", "-e", script, ...paths], {
    encoding: "utf8",
  });
  expect(stdout.trim().split("\n")).toEqual(
    cases.map(([, text]) => expect.stringMatching(`^ERR_LIMIT_EXCEEDED .*${text}`)),
  );
});
