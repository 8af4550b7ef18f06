// Matrix Market, .npz and libsvm. fixtures/sparse/write.py makes the files and their expected cells.
import { readFileSync } from "node:fs";
import { types } from "node:util";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { read, readTable } from "../../lib/tools/io";
import { expectError } from "../support/assertions";
import { cellsOf, contentsOf, fixture, scratchFolder } from "./support";

const { save } = scratchFolder();
const sparse = (name) => fixture(`sparse/${name}`);
const EXPECTED = JSON.parse(readFileSync(sparse("expected.json"), "utf8"));
const market = (body, kind = "coordinate real general") => `%%MatrixMarket matrix ${kind}\n${body}`;
const refused = (path, mention, options = {}, code = "ERR_INVALID_INPUT") =>
  expectError(() => readTable(path, options), code, { mentions: [path, mention] });

test.each(Object.keys(EXPECTED))("%s, also gzipped under another name", async (name) => {
  for (const path of [sparse(name), save(gzipSync(readFileSync(sparse(name))), "table.csv.gz")]) {
    const table = await readTable(path, { onNotice() {} });
    expect(cellsOf(table)).toEqual(EXPECTED[name]);
    expect("format" in table).toBe(!/^(array|dense)/.test(name));
  }
});

test("a sparse table is CSR, with sorted indices and no repeats", async () => {
  const notices = [];
  const table = await readTable(sparse("csr-unsorted.npz"), { onNotice: (text) => notices.push(text) });
  expect(table).toMatchObject({ format: "csr", rows: 2, cols: 3, labels: {} });
  expect([table.indptr, table.indices, table.data].map(String)).toEqual(["0,2,3", "0,2,1", "2,5,8"]);
  expect(notices.join()).toMatch(/added up.*row 1, column "column_3"/);
  expect(types.isFloat32Array((await readTable(sparse("csc-float32.npz"))).data)).toBe(true);
});

test("absent, missing and columns apply; options for other files are refused", async () => {
  const options = { absent: "missing", missing: ["120"], columns: ["column_4", "column_2"] };
  for (const name of ["real.mtx", "csr-stored.npz"]) {
    expect((await contentsOf(sparse(name), options)).rows).toEqual([
      [-2, NaN],
      [NaN, NaN],
      [0.25, 3],
      [NaN, NaN],
      [7, NaN],
    ]);
  }
  await refused(sparse("csr-unsorted.npz"), /row 1, column "column_3".*two entries/, { absent: "missing" });
  await refused(sparse("real.mtx"), /no column is named "x"/, { columns: ["x"] });
  await refused(sparse("real.mtx"), /"column_1" is not among.*labels/, { labels: ["column_1"] });
  await refused(sparse("real.mtx"), /leave out triplets/, { triplets: [1, 2, 3] });
  await refused(sparse("real.mtx"), /leave out firstIndex/, { firstIndex: 0 });
  await refused(sparse("real.mtx"), /features is for dense/, { features: ["x"] }, "ERR_INVALID_OPTION");
  await refused(sparse("array.mtx"), /dense table.*triplets/, { absent: "missing" });
});

describe("Matrix Market", () => {
  test("as R writes round numbers", async () => {
    const table = await readTable(save(market("1 2e+05 2\n1 1e+05 3\n1 1.5e+05 4\n")));
    expect([table.cols, ...table.indices]).toEqual([200000, 99999, 149999]);
  });

  test("as Windows and Fortran write it", async () => {
    const body = "% note\n\n 2  3\t5\n1 1 1.5D+02\n\n2 3 -.5d-1 \n% note\n1 2 1.0-100\n2 1 -nan\n2 2 -inf";
    const text = `\ufeff${market(body, "COORDINATE Real General").replaceAll("\n", "\r\n")}`;
    expect((await contentsOf(save(text, "m.tsv"))).rows).toEqual([
      [150, 1e-100, 0],
      [NaN, -Infinity, -0.05],
    ]);
  });

  test.each([
    [market("2 2 3\n1 1 1\n2 2 1\n"), /line 4: the file ends after 2 of the 3 entries of line 2/],
    [market("2 2 1\n1 1 1\n2 2 1\n"), /line 4: there are more entries than the 1/],
    [market("2 2 2\n1 1 1\n2 2"), /line 4: expected 3 numbers/],
    [market("2 2 1\n0 1 1\n"), /line 3: the row is "0", but must be from 1 to 2/],
    [market("2 2 1\n1.5e+00 1 1\n"), /line 3: the row is "1.5e\+00"/],
    [market("2 2 1\n1 3 1\n"), /line 3: the column is "3"/],
    [market("2 2 1\n1 1 1,5\n"), /line 3: found "1,5"/],
    [market("2 2\n1 1 1\n"), /line 2: expected the numbers of rows, columns and entries/],
    [market("% nothing\n"), /ends before its sizes/],
    [market("2 2 999999999\n1 1 1\n"), /line 2: it promises 999999999 entries/],
    [market("90000 90000\n1\n", "array real general"), /line 2: it promises 8100000000 entries/],
    [market("2 2\n1\n2\n3\n", "array real general"), /after 3 of the 4 entries/],
    [market("2 3 0\n", "coordinate real symmetric"), /square/],
    [market("2 2 2\n2 1 5\n1 2 5\n", "coordinate real symmetric"), /line 4: .*one triangle/],
    [market("2 2 1\n1 1 5\n", "coordinate real skew-symmetric"), /line 3: .*diagonal/],
    [market("2 2 0\n", "coordinate real diagonal"), /banner says/],
    ["2 2 1\n1 1 1\n", /starts with "%%MatrixMarket"/],
    [readFileSync(sparse("complex.mtx"), "utf8"), /its values are complex/],
  ])("refuses %j", (text, mention) => refused(save(text, "bad.mtx"), mention));
});

test.each([
  [market("2000000000 3 1\n1 1 1\n"), /2000000000 rows/],
  [market("3 2000000000 1\n1 1 1\n"), /2000000000 columns/],
  ["1 1:1 99999999999:1\n", /line 1 asks for 99999999999 columns/],
  [readFileSync(sparse("bad-shape.npz")), /1000000000000 columns/],
])("absurd size %# is refused", (content, mention) =>
  refused(save(content, "huge"), mention, {}, "ERR_LIMIT_EXCEEDED"),
);

describe(".npz", () => {
  test.each([
    ["bsr", /format is "bsr".*tocsr/],
    ["dia", /format is "dia"/],
    ["complex", /of type c16/],
    ["two", /2 of its arrays \("train", "test"\)/],
    ["bad-index", /indices\[1\] is 3, but must be from 0 to 2/],
    ["bad-pointer", /indptr\[2\] is less/],
    ["bad-length", /2 values, but 2 row and 1 column indices/],
  ])("refuses %s", (name, mention) => refused(sparse(`${name}.npz`), mention));

  test("without the format, as np.savez leaves it, it points to save_npz", () => {
    const bytes = readFileSync(sparse("csr-stored.npz"), "latin1").replaceAll("format.npy", "others.npy");
    return refused(save(Buffer.from(bytes, "latin1"), "parts.npz"), /scipy\.sparse\.save_npz/);
  });

  test("of several arrays, it says which it read", async () => {
    expect((await contentsOf(sparse("dense-fortran.npz"))).notices).toMatch(/array "X", and left out "y"/);
  });

  test.each(["csr-stored.npz", "zip64.npz"])("damage to %s never gives other cells", async (name) => {
    const bytes = readFileSync(sparse(name));
    await refused(save(bytes.subarray(0, -30), "cut.npz"), /cut short or damaged/);
    for (let at = 4; at < bytes.length; at += 41) {
      const path = save(bytes.with(at, bytes[at] ^ 0x41), "damaged.npz");
      const outcome = await readTable(path).then(cellsOf, ({ code }) => code);
      expect([EXPECTED[name], "ERR_INVALID_INPUT"]).toContainEqual(outcome);
    }
  });
});

describe("libsvm", () => {
  test("features are named by their indices, and labels are kept", async () => {
    const label = ["1", "-1", "1", "2", "1"];
    expect(await contentsOf(sparse("from-0.txt"))).toMatchObject({ columns: [..."0123"], labels: { label } });
    expect(await contentsOf(sparse("from-1.txt"))).toMatchObject({
      columns: [..."1234"],
      labels: { label, qid: [..."77889"] },
    });
    expect((await contentsOf(sparse("multilabel.txt"))).labels).toEqual({ label: ["", "1", "0,1", "0", ""] });
  });

  test("a file without the first and last index lines up with given columns", async () => {
    const path = save("+1 2:5 1:1e1 # first\r\n-1 9:3\r\n", "a9a");
    const { rows, notices } = await contentsOf(path, { columns: [..."0123"] });
    expect(rows).toEqual([
      [0, 10, 5, 0],
      [0, 0, 0, 0],
    ]);
    expect(notices).toMatch(/left out 1 of 3 entries.*"9"/);
    expect((await contentsOf(path, { firstIndex: 0 })).columns).toEqual([..."0123456789"]);
  });

  test.each([
    ["1 1:2\n1 2:x\n", {}, /line 2: .*"2:x"/],
    ["1 1:2\n1 2:\n", {}, /line 2: .*"2:"/],
    ["1 1:2\n\n1 3\n", {}, /line 3: .*"3"/],
    ["1 1:2\n1 -1:2\n", {}, /line 2: .*"-1:2"/],
    ["1 0:2\n", { firstIndex: 1 }, /line 1: .*at least 1/],
  ])("refuses %j", (text, options, mention) => refused(save(text, "bad"), mention, options));

  test("a time of day is no entry", async () => {
    expect(await contentsOf(save("1.5\t12:30\n2.5\t12:45\n", "times.tsv"))).toMatchObject({
      rows: [[1.5], [2.5]],
      labels: { column_2: ["12:30", "12:45"] },
    });
    const dated = save("1.5,2,2024-01-01 12:30\n2.5,1,2024-01-02 12:45\n", "times.txt");
    expect((await contentsOf(dated)).rows.join(";")).toBe("1.5,2;2.5,1");
  });
});

test("read() gives a large file as CSR batches, the same on each pass", async () => {
  const [rows, cols] = [20_000, 50_000];
  const cell = (entry) => [(entry * 7919) % rows, (entry * 31 + Math.floor(entry / rows)) % cols];
  const lines = Array.from(
    { length: 60_000 },
    (_, entry) =>
      `${cell(entry)
        .map((at) => at + 1)
        .join(" ")} ${entry}`,
  );
  const open = read(save(market(`${rows} ${cols} ${lines.length}\n${lines.join("\n")}`), "large.mtx"));
  for (const _pass of [1, 2]) {
    let [batches, rowsBefore, inPlace] = [0, 0, 0];
    for await (const { rows, indptr, indices, data } of open()) {
      for (let row = 0; row < rows; row++) {
        for (let at = indptr[row]; at < indptr[row + 1]; at++)
          if (cell(data[at]).join() === `${rowsBefore + row},${indices[at]}`) inPlace++;
      }
      batches++;
      rowsBefore += rows;
    }
    expect({ isBatched: batches > 1, rowsBefore, inPlace }).toEqual({
      isBatched: true,
      rowsBefore: rows,
      inPlace: lines.length,
    });
  }
});

test("any entries, in any order, give the same cells in every text format", async () => {
  const entry = fc.tuple(
    fc.nat(5),
    fc.nat(11),
    fc.integer({ min: -999, max: 999 }).map((eighths) => eighths / 8),
  );
  const property = fc.asyncProperty(fc.array(entry, { minLength: 1, maxLength: 40 }), async (entries) => {
    const cells = Array.from({ length: 6 }, () => new Array(12).fill(0));
    for (const [row, col, value] of entries) cells[row][col] += value;
    const columns = cells[0].map((_, col) => String(col));

    const mtx = entries.map(([row, col, value]) => `${row + 1} ${col + 1} ${value}\n`).join("");
    expect((await contentsOf(save(market(`6 12 ${entries.length}\n${mtx}`)))).rows).toEqual(cells);
    const pairsOf = (row) => entries.filter(([at]) => at === row).map(([, col, value]) => ` ${col}:${value}`);
    const libsvm = cells.map((_, row) => `0${pairsOf(row).join("")}\n`).join("");
    expect((await contentsOf(save(libsvm, "any"), { columns })).rows).toEqual(cells);
    const long = await contentsOf(save(`i,j,x\n${entries.join("\n")}`), {
      triplets: ["i", "j", "x"],
      columns,
    });
    expect(long.labels.i).toEqual([...new Set(entries.map(([row]) => String(row)))]);
    expect(long.rows).toEqual(long.labels.i.map((row) => cells[row]));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test.each([
  ["wide.svm", "1 1:1 200000:2\n", "200000"],
  ["wide.mtx", market("1 200000 1\n1 200000 2\n"), "column_200000"],
])("%s has more columns than one step names", async (name, text, last) => {
  const path = save(text, name);
  const { columns } = await readTable(path);
  expect([columns.length, columns.at(-1)]).toEqual([200000, last]);
  expect((await contentsOf(path, { columns: [last] })).rows).toEqual([[2]]);
});
