import { readdirSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import { gzipSync } from "node:zlib";
import { read, readTable } from "../../lib/tools/io";
import { expectError } from "../support/assertions";
import { contentsOf, fixture, scratchFolder } from "./support";

const { folder, save } = scratchFolder();

function npy(data, rows, cols, order = "False") {
  const header = `{'descr': '<f8', 'fortran_order': ${order}, 'shape': (${rows}, ${cols}), }`.padEnd(117);
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}\n`, "latin1"),
    Buffer.from(data.buffer),
  ]);
}

describe(".npy", () => {
  const WHOLE = [
    [1, -2, 3],
    [40, 0, -100],
  ];
  const QUARTERS = WHOLE.map((row) => row.map((value) => value / 4));
  test.each([
    ...["f8-little", "f8-big", "f4-little", "f4-big", "f2-little", "f16-little", "fortran", "version-3"].map(
      (name) => [name, QUARTERS],
    ),
    ...["i8-little", "i4-big", "i2-little", "i1-little"].map((name) => [name, WHOLE]),
    ...["u8-little", "u4-little", "u2-big", "u1-little"].map((name) => [
      name,
      WHOLE.map((row) => row.map(Math.abs)),
    ]),
    [
      "bool",
      [
        [1, 0, 1],
        [1, 0, 0],
      ],
    ],
    ["vector", [[0.25], [-0.5], [0.75]]],
    ["half-edges", [[2 ** -24, 65504, Infinity, NaN]]],
  ])("%s", async (name, rows) => {
    expect((await contentsOf(fixture(`${name}.npy`))).rows).toEqual(rows);
  });

  test("single precision stays single", async () => {
    expect(types.isFloat32Array((await readTable(fixture("f4-big.npy"))).data)).toBe(true);
  });

  test("a column can be a label", async () => {
    expect(await contentsOf(fixture("i2-little.npy"), { labels: ["column_1"] })).toMatchObject({
      rows: [
        [-2, 3],
        [0, -100],
      ],
      labels: { column_1: ["1", "40"] },
    });
  });

  test("both orders agree past the first band of rows", async () => {
    const [rows, cols] = [2200, 1000];
    const byRow = new Float64Array(rows * cols).map((_, cell) => cell);
    const byColumn = byRow.map((cell) => (cell % rows) * cols + (cell - (cell % rows)) / rows);
    for (const bytes of [npy(byRow, rows, cols), npy(byColumn, rows, cols, "True")]) {
      const { data } = await readTable(save(bytes, "large.npy"));
      expect(Buffer.compare(Buffer.from(data.buffer), Buffer.from(byRow.buffer))).toBe(0);
    }
  });

  test.each([
    [readFileSync(fixture("complex.npy")), /c16/],
    [readFileSync(fixture("cube.npy")), /\(2, 2, 2\).*reshape/],
    [npy(new Float64Array(4), 1e12, 1e9), /cut short/],
    [gzipSync(npy(new Float64Array(4), 3, 2)), /cut short/],
  ])("refusal %#", async (bytes, message) => {
    await expectError(() => readTable(save(bytes, "bad.npy")), "ERR_INVALID_INPUT", { mentions: [message] });
  });
});

describe("Arrow and Parquet", () => {
  const each = (value) => Array.from({ length: 300 }, (_, row) => value(row));

  test.each(["table.feather", "table-zstd.feather", "table.arrows", "table.parquet", "table-zstd.parquet"])(
    "%s, where null is never 0",
    async (name) => {
      expect(await contentsOf(fixture(name))).toEqual({
        columns: ["real", "whole", "flag", "price", "vote"],
        rows: each((row) => [
          row === 1 ? NaN : (row % 8) / 4,
          row === 2 ? NaN : 0 - (row % 5),
          row === 3 ? NaN : 1 - (row % 2),
          (row % 4) / 4,
          [1, 0, NaN][row % 3],
        ]),
        labels: {
          id: each((row) => String(2n ** 60n + BigInt(row))),
          code: each((row) => `00${row % 10}`),
          group: each((row) => ["a", "b", ""][row % 3]),
          day: each((row) => `2020-01-0${1 + (row % 2)}`),
        },
        notices: expect.stringContaining('"id"'),
      });
    },
  );

  test.each(["list.feather", "list.parquet", "fixed-list.feather", "fixed-list.parquet"])(
    "%s",
    async (name) => {
      expect(await contentsOf(fixture(name))).toEqual({
        columns: ["embedding_0", "embedding_1", "embedding_2"],
        rows: [
          [0.5, 1, 2],
          [3, NaN, 5],
          [NaN, NaN, NaN],
          [-1, -2, -3],
        ],
        labels: { year: ["1990", "1991", "1992", "1993"] },
        notices: expect.stringContaining('"year"'),
      });
      expect(types.isFloat32Array((await readTable(fixture(name), { labels: ["year"] })).data)).toBe(true);
    },
  );

  test.each(["indexed.feather", "indexed.parquet"])("the index in %s is a label", async (name) => {
    expect(await contentsOf(fixture(name))).toMatchObject({
      columns: ["x", "y"],
      labels: { age: ["70", "30"] },
    });
  });

  test("a duration, which Parquet stores as an integer, is no feature", async () => {
    const { columns, labels } = await contentsOf(fixture("durations.parquet"));
    expect([columns, Object.keys(labels)]).toEqual([["x", "y"], ["took"]]);
  });

  test.each(["pages-1.0.parquet", "pages-2.0.parquet"])("%s is read a few pages at a time", async (name) => {
    const { rows, labels } = await contentsOf(fixture(name));
    const cell = (row, item) => (row === 9 || item === row ? NaN : 7 * row + item);
    expect(rows).toEqual(
      Array.from({ length: 60 }, (_, row) => Array.from({ length: 7 }, (_, item) => cell(row, item))),
    );
    expect(labels).toEqual({
      name: rows.map((_, row) => `row ${row}`),
      place: rows.map((_, row) => `{"x":"${row}","y":"a"}`),
    });
    for await (const chunk of read(fixture(name), { onNotice() {} })()) expect(chunk.rows).toBeLessThan(30);
  });

  test("lists of different lengths are refused", async () => {
    await expectError(() => readTable(fixture("ragged.parquet")), "ERR_INVALID_INPUT", {
      mentions: [/row 2.*1 values.*2/],
    });
  });

  test.each(["table.feather", "table.arrows", "table.parquet"])("%s cut short is refused", async (name) => {
    const bytes = readFileSync(fixture(name));
    await expectError(
      () => contentsOf(save(bytes.subarray(0, bytes.length / 2), name)),
      "ERR_INVALID_INPUT",
      { mentions: [name] },
    );
  });
});

describe("JSON Lines", () => {
  const parse = (text) => contentsOf(save(text, "table.jsonl"));

  test("objects, with keys in any order, nulls, and Python's NaN", async () => {
    const text =
      '{"id":9007199254740993,"zip":"123","a":1.5,"b":true}\n\n{"b":null,"zip":"456","id":2,"a":NaN}\n{"id":3,"zip":"NaN","b":false}';
    expect(await parse(text)).toMatchObject({
      columns: ["a", "b"],
      rows: [
        [1.5, 1],
        [NaN, NaN],
        [NaN, 0],
      ],
      labels: { id: ["9007199254740993", "2", "3"], zip: ["123", "456", "NaN"] },
    });
  });

  test("arrays, gzipped", async () => {
    expect((await parse(gzipSync("[1,2]\r\n[3,null]\r\n"))).rows).toEqual([
      [1, 2],
      [3, NaN],
    ]);
  });

  test("a list of numbers in each object", async () => {
    expect(
      await parse('{"text":"a","tags":["x"],"v":[1,2]}\n{"text":"b","tags":[],"v":[3,4]}\n'),
    ).toMatchObject({
      columns: ["v_0", "v_1"],
      rows: [
        [1, 2],
        [3, 4],
      ],
      labels: { text: ["a", "b"], tags: ['["x"]', "[]"] },
    });
  });

  test.each([
    ["[1,2]\n[3]\n", /line 2 has 1 values/],
    ['{"a":1}\n{"a":\n', /line 2 is not/],
    ['{"a":1}\n{"a":2}\n{"a":"oops"}\n', /line 3, column 1 \("a"\)/],
    ['[{"a":1},{"a":2}', /cut short/],
    ['{"a":{"0":1,"1":2},"b":{"0":3,"1":4}}', /whole table.*lines=True/],
    ['{"columns":["a"],"index":[0,1],"data":[[1],[2]]}', /whole table.*lines=True/],
    [`${'{"a":1}\n'.repeat(1000)}{"a":1,"b":2}\n`, /line 1001 has the key "b"/],
  ])("refusal %#", async (text, message) => {
    await expectError(() => parse(text), "ERR_INVALID_INPUT", { mentions: [message] });
  });
});

describe("read", () => {
  const sizesOf = async (source) => {
    const sizes = [];
    for await (const { rows } of source()) sizes.push(rows);
    return sizes;
  };

  test("opens the file for each pass, and reports a dropped column once", async () => {
    const onNotice = jest.fn();
    const source = read(pathToFileURL(save("name,x\na,1\nb,2\n")), { onNotice });
    expect(await sizesOf(source)).toEqual([2]);
    save("name,x\na,1\nb,2\nc,3\n");
    expect(await sizesOf(source)).toEqual([3]);
    expect(onNotice.mock.calls).toEqual([[expect.stringContaining('"name"')]]);
  });

  test("gives each chunk the labels of its own rows", async () => {
    const ids = Array.from({ length: 3000 }, (_, row) => `row ${row}`);
    const header = ["name", ...Array.from({ length: 100 }, (_, column) => `x${column}`)];
    const path = save([header, ...ids.map((id, row) => `${id}${`,${row}.5`.repeat(100)}`)].join("\n"));
    const chunks = [];
    for await (const { labels, data, rows, cols } of read(path, { onNotice() {} })()) {
      expect(labels).toEqual({
        name: Array.from({ length: rows }, (_, row) => `row ${data[row * cols] - 0.5}`),
      });
      chunks.push(labels.name);
    }
    expect(chunks.length).toBeGreaterThan(1);
    expect(chunks.flat()).toEqual(ids);
  });

  test("notices are process warnings by default", async () => {
    const emitWarning = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
    await sizesOf(read(save("name,x\na,1\nb,2\n")));
    expect(emitWarning).toHaveBeenCalledWith(expect.stringContaining('"name"'), "PcaNotice");
    emitWarning.mockRestore();
  });

  test("yields rows before it has read the end, and closes the file when left", async () => {
    const text = `a,b\n${"1.5,2.5\n".repeat(200_000)}oops\n`;
    const paths = [
      save(text),
      save(gzipSync(text), "table.csv.gz"),
      fixture("table.parquet"),
      fixture("fortran.npy"),
    ];
    const openFiles = () => readdirSync("/dev/fd").length;
    const before = openFiles();
    for (const path of paths) {
      for await (const { rows } of read(path, { onNotice() {} })()) {
        expect(rows).toBeLessThan(100_000);
        break;
      }
    }
    await expect(sizesOf(read(paths[0]))).rejects.toThrow("line 200002");
    expect(openFiles()).toBe(before);
  });

  test("names a file that cannot be read, and an option that is wrong", async () => {
    await expectError(() => sizesOf(read("no-such.csv")), "ERR_INVALID_INPUT", {
      mentions: ["no-such.csv", "no such file"],
    });
    await expectError(() => readTable(folder), "ERR_INVALID_INPUT", { mentions: ["directory"] });
    await expectError(() => read("a.csv", { label: ["x"] }), "ERR_INVALID_OPTION", { mentions: ["labels"] });
    await expectError(() => read("a.csv", { labels: "x" }), "ERR_INVALID_OPTION", { mentions: ["array"] });
    await expectError(() => readTable(save("a,b\n1,2\n"), { labels: ["c"] }), "ERR_INVALID_INPUT", {
      mentions: [/"c".*"a", "b"/],
    });
  });
});
