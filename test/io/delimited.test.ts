import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expectError } from "../support/assertions";
import { contentsOf, germanExcel, scratchFolder } from "./support";

const { save } = scratchFolder();
const parse = (text, options?) => contentsOf(save(text), options);

const CLEAN = "id,kind,a,b\n007,cat,1.5,-2\n008,dog,0.25,1200.5\n009,cat,3,4\n";
const ROWS = [
  [1.5, -2],
  [0.25, 1200.5],
  [3, 4],
];
const TABLE = {
  rows: ROWS,
  columns: ["a", "b"],
  labels: { id: ["007", "008", "009"], kind: ["cat", "dog", "cat"] },
};

describe("a file as people save it gives the clean table", () => {
  test.each([
    ["clean", CLEAN],
    ["German Excel", germanExcel(CLEAN)],
    ["German thousands", germanExcel(CLEAN).replace("1200,5", "1.200,5")],
    ["French thousands", germanExcel(CLEAN).replace("1200,5", "1\u202f200,5")],
    ["English thousands", CLEAN.replace("1200.5", '"1,200.5"')],
    ["quoted decimal commas", CLEAN.replace(/(\d+)\.(\d+)/g, '"$1,$2"')],
    ["semicolons", CLEAN.replaceAll(",", ";")],
    ["tabs", CLEAN.replaceAll(",", "\t")],
    ["bars", CLEAN.replaceAll(",", "|")],
    ["aligned with spaces", CLEAN.replaceAll(",", "   ").replace(/^/gm, "  ")],
    ["spaces and decimal commas", CLEAN.replaceAll(",", " ").replaceAll(".", ",")],
    ["padding", CLEAN.replaceAll(",", " , ")],
    ["quotes", CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ["padded quotes", CLEAN.replace(/[^,\n]+/g, ' "$&" ')],
    ["old Mac line ends", CLEAN.replaceAll("\n", "\r")],
    ["mixed line ends", CLEAN.replace("\n", "\r\n").trimEnd()],
    ["blank rows", `\n${CLEAN.replace("\n008", "\n  \n,,,\n008")}\n\n`],
    ["trailing separators", CLEAN.replaceAll("\n", ",\n")],
    ["trailing separators below the header", CLEAN.replace(/(\d)\n/g, "$1,\n")],
    ["a sep= line", `sep=;\n${CLEAN.replaceAll(",", ";")}`],
    ["exponents and a typographic minus", CLEAN.replace("1.5", "15E-1").replace("-2", "−2")],
    ["gzip", gzipSync(CLEAN)],
  ])("%s", async (_, text) => {
    expect(await parse(text)).toMatchObject(TABLE);
  });

  test.each([
    ["a title", `Pets, by weight\n\n${CLEAN}`, "left out line 1"],
    ["a padded title", `Pets,,,\n,,,\n${CLEAN}`, "left out line 1"],
    ["a title with a number", `Pets,,2024,\nYear,2024\n${CLEAN}`, "left out lines 1 to 2"],
    ["comments", `# Exported: today\n# Source: a b\n${CLEAN.replaceAll(",", " ")}`, "left out lines 1 to 2"],
    ["group names above the header", `About,,Sizes,\n${CLEAN}`, "left out line 1"],
    ["a row of totals", `${CLEAN}Total,,4.75,1202.5\n`, "left out line 5"],
    ["a row of separators", `${CLEAN},,,\n`, "left out line 5"],
  ])("%s, which is reported", async (_, text, notice) => {
    expect(await parse(text)).toMatchObject({ ...TABLE, notices: expect.stringContaining(notice) });
  });
});

describe("headers", () => {
  const NUMBERS = "1.5,-2\n0.25,1200.5\n3,4\n";
  test.each([
    ["none", NUMBERS, ["column_1", "column_2"], {}],
    ["none, under a padded title", `Results,\n${NUMBERS}`, ["column_1", "column_2"], {}],
    ["x and y", `x,y\n${NUMBERS}`, ["x", "y"], {}],
    ["NumPy's", `# a b\n${NUMBERS.replaceAll(",", " ")}`, ["a", "b"], {}],
    ["pandas' numbers", `0,1\n${NUMBERS}`, ["0", "1"], {}],
    ["pandas' index", ",a,b\n0,1.5,-2\n1,0.25,1200.5\n2,3,4\n", ["a", "b"], { column_1: ["0", "1", "2"] }],
    [
      "pandas' index and numbers",
      ",0,1\n0,1.5,-2\n1,0.25,1200.5\n2,3,4\n",
      ["0", "1"],
      { column_1: ["0", "1", "2"] },
    ],
    [
      "R's write.csv",
      '"","a","b"\n"1",1.5,-2\n"2",0.25,1200.5\n"3",3,4\n',
      ["a", "b"],
      { column_1: ["1", "2", "3"] },
    ],
    [
      "R's write.table",
      '"a" "b"\n"x 1" 1.5 -2\n"x 2" 0.25 1200.5\n"x 3" 3 4\n',
      ["a", "b"],
      { column_1: ["x 1", "x 2", "x 3"] },
    ],
    [
      "years",
      "country,2019,2020\nA,1.5,-2\nB,0.25,1200.5\nC,3,4\n",
      ["2019", "2020"],
      { country: ["A", "B", "C"] },
    ],
    ["numbers after an id", "id,1,2\n5,1.5,-2\n6,0.25,1200.5\n7,3,4\n", ["1", "2"], { id: ["5", "6", "7"] }],
    [
      "none, with a label",
      "cat,1.5,-2\ndog,0.25,1200.5\ncat,3,4\n",
      ["column_2", "column_3"],
      { column_1: ["cat", "dog", "cat"] },
    ],
    ["a repeated name", `a,a\n${NUMBERS}`, ["a", "a_2"], {}],
  ])("%s", async (_, text, columns, labels) => {
    const { notices: _notices, ...table } = await parse(text);
    expect(table).toEqual({ rows: ROWS, columns, labels });
  });

  test.each([
    ["one column", "height\n1.5\n2\n", [[1.5], [2]]],
    ["one column under a title", "My heights\nheight\n1.5\n2\n", [[1.5], [2]]],
    ["x and y above yes and no", "x,y\nyes,no\n", [[1, 0]]],
    ["one row", "a,b\n1,2\n", [[1, 2]]],
    ["one row and no header", "1,2,3\n", [[1, 2, 3]]],
    [
      "whole numbers and no header",
      "0,1,2\n3,4,5\n6,7,9\n",
      [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7, 9],
      ],
    ],
    [
      "a first row with gaps",
      "1,,\n4,5,6\n7,8,9\n",
      [
        [1, NaN, NaN],
        [4, 5, 6],
        [7, 8, 9],
      ],
    ],
    [
      "a first row that is all missing",
      "NA,NA\n4,5\n7,8\n",
      [
        [NaN, NaN],
        [4, 5],
        [7, 8],
      ],
    ],
    [
      "a named column with no values",
      "a,b,c\n1,2,\n3,4,\n",
      [
        [1, 2, NaN],
        [3, 4, NaN],
      ],
    ],
    [
      "yes and no",
      "a,b,c\nYes,n,TRUE\nNO,Y,false\n?,NA,\n",
      [
        [1, 0, 1],
        [0, 1, 0],
        [NaN, NaN, NaN],
      ],
    ],
    [
      "yes and no, with no header",
      "dem,y,n\nrep,n,?\n",
      [
        [1, 0],
        [0, NaN],
      ],
    ],
    [
      "three decimals between commas",
      "a,b\n1.234,2.500\n3.125,4\n",
      [
        [1.234, 2.5],
        [3.125, 4],
      ],
    ],
    [
      "three decimals after a proven comma",
      "a;b\n1,234;0,5\n3,125;4\n",
      [
        [1.234, 0.5],
        [3.125, 4],
      ],
    ],
  ])("%s", async (_, text, rows) => {
    expect((await parse(text)).rows).toEqual(rows);
  });
});

describe("columns", () => {
  test("numeric ids are labels, which is reported, and `features` overrules it", async () => {
    const text = "userId,has_id,x\n17,1,0.5\n18,0,1.5\n";
    expect(await parse(text)).toMatchObject({
      columns: ["has_id", "x"],
      labels: { userId: ["17", "18"] },
      notices: expect.stringContaining('"userId"'),
    });
    expect((await parse(text, { features: ["userId"] })).rows).toEqual([
      [17, 1, 0.5],
      [18, 0, 1.5],
    ]);
  });

  test.each([
    ["an index with no header", "", (row) => `${row},cat`],
    ["an unnamed level of an index", "kind,,x\n", (row) => `cat,${row}`],
    [
      "an index that pandas saved three times",
      ",Unnamed: 0.1,Unnamed: 0,x\n",
      (row) => `${row},${row},${row}`,
    ],
    ["an index that pandas reset twice", "level_0,index,x\n", (row) => `${row},${row}`],
    ["an id too long for a double", "tweet,x\n", (row) => `17000000000000001${row % 7}`],
  ])("%s is no feature, which is reported", async (_, header, labelsOf) => {
    const values = Array.from({ length: 30 }, (_, row) => (row % 4) + 0.5);
    const { rows, notices } = await parse(
      header + values.map((value, row) => `${labelsOf(row)},${value}`).join("\n"),
    );
    expect(rows).toEqual(values.map((value) => [value]));
    expect(notices).toContain("taken for ids");
  });

  test("a column of answers that is mostly one other word is reported", async () => {
    const text = "a,b\ny,absent\nn,absent\ny,n\n";
    expect((await parse(text)).notices).toMatch(/"b" holds both.*missing: \["absent"\]/);
    expect((await parse(text, { missing: ["absent"] })).rows.map(([, b]) => b)).toEqual([NaN, NaN, 0]);
  });

  test("a row of bare separators can be kept, as the notice says", async () => {
    const text = ",\na,b\n1,0\n,\n0,1\n";
    expect((await parse(text)).notices).toMatch(/line 4.*missing: \[""\]/);
    expect(await parse(text, { missing: [""] })).toMatchObject({
      rows: [
        [1, 0],
        [NaN, NaN],
        [0, 1],
      ],
      notices: "",
    });
  });

  test("`labels` and `columns` choose by name, in any case", async () => {
    expect(await parse(CLEAN, { labels: ["A"] })).toMatchObject({
      columns: ["b"],
      labels: { a: ["1.5", "0.25", "3"] },
    });
    expect((await parse(CLEAN, { columns: ["b", "a"] })).rows).toEqual(ROWS.map((row) => row.toReversed()));
  });

  test("a label keeps words that elsewhere mean missing, yes or no", async () => {
    const { labels } = await parse("__proto__,x\nNA,1\nNO,2\nSE,3\nDK,4\n");
    expect(Object.entries(labels)).toEqual([["__proto__", ["NA", "NO", "SE", "DK"]]]);
  });

  test("`missing` takes numbers too", async () => {
    expect((await parse("a,b\n-999,1\n2,-999.0\n", { missing: ["-999"] })).rows).toEqual([
      [NaN, 1],
      [2, NaN],
    ]);
  });
});

describe("what is ambiguous names the place and the option, which then settles it", () => {
  const LATE = `a,b\n${"1,2\n".repeat(70_000)}`;
  test.each([
    ["a;b\n1,5;2\n3;1.234\n", /line 3, column 2 \("b"\).*decimal: ","/, { decimal: "," }, [3, 1234]],
    ["a;b\n1;2\n3;1.234\n", /line 3, column 2.*decimal: "\."/, { decimal: "." }, [3, 1.234]],
    ['a,b\n1.5,2\n3,"1,234"\n', /line 3, column 2.*decimal: "\."/, { decimal: "." }, [3, 1234]],
    ["x\n1,5\n2,5\n", /line 2, column 1.*delimiter: ";"/, { delimiter: ";" }, [2.5]],
    ["a\tb\n1\t2\n3\t1,234\n", /line 3, column 2.*decimal: ","/, { decimal: "," }, [3, 1.234]],
    [
      "a,b\n1,2\n\n3,4\n5,oops\n",
      /line 5, column 2 \("b"\).*missing: \["oops"\]/,
      { missing: ["oops"] },
      [5, NaN],
    ],
    ["a,b\n1,2.5\n3,4\n5,no\n", /line 4, column 2.*labels: \["b"\]/, { labels: ["b"] }, [5]],
    ["a,b\n1,5%\n3,7%\n", /line 2, column 2.*labels: \["b"\]/, { labels: ["b"] }, [3]],
    ['n,a\n"x\ny",1\nz,2\nw,oops\n', /line 5, column 2/, { skipLines: [5] }, [2]],
    ["a,b\ncm,kg\n1,2\n3,4\n", /line 2, column 1.*skipLines: \[2\]/, { skipLines: [2] }, [3, 4]],
    [
      "Sales, by region\na,b\n1,2\n3,4\n",
      /line 2, column 1.*title.*skipLines: \[1\]/,
      { skipLines: [1] },
      [3, 4],
    ],
    ["a,b\n1,.\n0,.\n1,.\n0,1\n", /line 2, column 2.*missing: \["\."\]/, { missing: ["."] }, [0, 1]],
    [`${LATE}007,4\n`, /line 70002, column 1.*"007".*labels: \["a"\]/, { labels: ["a"] }, [4]],
    [`${LATE}007,4\n`, /line 70002, column 1.*"007".*features: \["a"\]/, { features: ["a"] }, [7, 4]],
    ["a,b\n1,2\n3\n4,5\n", /line 3 has 1 cell.*skipLines: \[3\]/, { skipLines: [3] }, [4, 5]],
    ["400,402,404\n1,2,3\n2,1,2\n3,3,1\n", /line 1.*header: true/, { header: true }, [3, 3, 1]],
    [
      Buffer.from("größe,b\n1,2\n", "latin1"),
      /encoding: "windows-1252"/,
      { encoding: "windows-1252" },
      [1, 2],
    ],
    [
      Buffer.from("\ufeffa\tb\r\n1\t2\r\n", "utf16le"),
      /encoding: "utf-16le"/,
      { encoding: "utf-16le" },
      [1, 2],
    ],
    [`${LATE}3,oops\n`, /line 70002, column 2/, { missing: ["oops"] }, [3, NaN]],
  ])("%#", async (text, message, options, lastRow) => {
    await expectError(() => parse(text), "ERR_INVALID_INPUT", { mentions: [message] });
    expect((await parse(text, options)).rows.at(-1)).toEqual(lastRow);
  });

  test("the error has the cell's row and column in the matrix", async () => {
    await expectError(() => parse(CLEAN.replace("3,4", "3,oops")), "ERR_INVALID_INPUT", {
      row: 2,
      column: 1,
    });
  });
});

test.each([
  ["", /empty/],
  ["a,b\n", /no rows/],
  ["a,b\nx,z\nw,v\n", /no column of numbers/],
  ["a;b\n1,5;2\n3;2.5\n", /line 3, column 2.*decimal points.*decimal commas/],
  ["a,b\n1,5,2,5\n3,5,4,5\n", /line 1 has 2 cells/],
  ["a,b,c\n1,2\n3,4\n", /line 1 has 3 cells/],
  ['a,b\n1,2\n"3,4\n5,6\n', /line 3 has a quote that is never closed/],
  ['a,b\n1,2\n"3"x,4\n"5",6\n', /line 3 has a quote/],
  ["a,b\n1,2\n3,0x10\n", /line 3, column 2/],
  [gzipSync(CLEAN).subarray(0, 50), /unexpected end/],
  ["PK\x03\x04", /xlsx/],
  [Buffer.from("\xfd7zXZ\0", "latin1"), /xz.*gzip/],
  [Buffer.from("\x80\x05\x95", "latin1"), /pickle/],
])("%j is refused", async (text, message) => {
  await expectError(() => parse(text), "ERR_INVALID_INPUT", { mentions: ["table.csv", message] });
});

test("quoted line breaks and CRLF survive the edges of blocks", async () => {
  const labels = Array.from({ length: 30_000 }, (_, row) => `é\n"${row}"\nx`);
  const lines = labels.map((label, row) => `"${label.replaceAll('"', '""')}",${row % 7}\n`);
  const table = await parse(`name,x\n${lines.join("")}`.replaceAll("\n", "\r\n"));
  expect(table.labels.name.join()).toBe(labels.join());
  expect(table.rows.join()).toBe(labels.map((_, row) => row % 7).join());
});

test("decimals are rounded as JavaScript rounds them", async () => {
  const digits = (maxLength) => fc.stringMatching(new RegExp(`^[0-9]{1,${maxLength}}$`));
  const texts = fc
    .sample(fc.tuple(digits(9), digits(12)), { seed: 6, numRuns: 3000 })
    .map((parts) => `-1${parts.join(".")}`);
  const { rows } = await parse(`a;b\n${texts.map((text) => `${text.replace(".", ",")};0`).join("\n")}`);
  expect(rows.map(([value]) => value)).toEqual(texts.map(Number));
});

test("any table survives any dialect", async () => {
  const cell = fc
    .oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.integer(), fc.constant(NaN))
    .map((x) => x + 0);
  const label = fc
    .string({ unit: fc.constantFrom("q", "é", " ", ",", ";", '"', "\t", "\n", "7") })
    .map((text) => `z${text}z`);
  const dialect = fc.record({
    delimiter: fc.constantFrom(",", ";", "\t", " ", "|"),
    decimal: fc.constantFrom(".", ","),
    lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
    padding: fc.constantFrom("", "  "),
    title: fc.constantFrom("", "Results of 2024\n\n"),
  });
  const property = fc.asyncProperty(
    fc.array(fc.tuple(label, cell, cell)),
    dialect,
    async (more, { delimiter, decimal, lineEnd, padding, title }) => {
      const records = [["first", 0.5, 0.25], ...more];
      const write = (value) => {
        const text = typeof value === "string" ? value : String(value).replace(".", decimal);
        return (
          padding +
          (/["\n]/.test(text) || text.includes(delimiter) || (delimiter === " " && text.includes("\t"))
            ? `"${text.replaceAll('"', '""')}"`
            : text)
        );
      };
      const lines = [["name", "a", "b"], ...records].map((record) => record.map(write).join(delimiter));
      expect(await parse((title + lines.join("\n")).replaceAll("\n", lineEnd))).toMatchObject({
        rows: records.map((record) => record.slice(1)),
        columns: ["a", "b"],
        labels: { name: records.map(([name]) => name) },
      });
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 300 });
});
