import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { toRows } from "../../lib";
import { npyHeader } from "../../lib/tools/cli/writers";
import { read, readTable } from "../../lib/tools/io";
import { newFolder } from "../model-files/support";
import { expectError } from "../support/assertions";
import { newPca } from "../support/estimators";

function folderOf(files) {
  const folder = newFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

async function tableOf(files, options = {}) {
  const notices = [];
  const table = await readTable(folderOf(files), { ...options, onNotice: (notice) => notices.push(notice) });
  return { ...table, rows: table.rows, cells: toRows(table), notices: notices.join("\n") };
}

const npy = (rows, cols, ...values) =>
  Buffer.concat([npyHeader("<f8", rows, cols), Buffer.from(Float64Array.from(values).buffer)]);

test("a folder's parts are one table, in the order of their numbers and matched by name", async () => {
  const table = await tableOf({
    _SUCCESS: "",
    ".part-1.csv.crc": "\0\0",
    "part-0.csv": "id,a,b\n",
    "part-1.csv": "",
    "part-2.csv": "id,a,b\nx,1,2\n",
    "part-10.csv.gz": gzipSync("b,id,a\n4,y,3\n"),
    "README.md": "# Rows",
    "state.json": "{}",
  });
  expect(table).toMatchObject({
    columns: ["a", "b"],
    cells: [
      [1, 2],
      [3, 4],
    ],
    labels: { id: ["x", "y"] },
  });
  expect(table.notices).toContain('left out "README.md", "state.json"');
});

test("partitions become labels", async () => {
  const files = {
    "year=2024/city=S%C3%A3o+Paulo%2FSP/part-0.csv": "a,b\n1,2\n",
    "year=2025/city=__HIVE_DEFAULT_PARTITION__/part-0.csv": "a,b\n3,4\n",
  };
  const table = await tableOf(files);
  expect(table.labels).toEqual({ year: ["2024", "2025"], city: ["São+Paulo/SP", ""] });
  expect(table.notices).toContain('are labels, not features: "year", "city"');
  expect((await tableOf(files, { labels: ["year", "city"] })).notices).toBe("");
});

test("a partition's key that the files hold too can be made a label", async () => {
  const table = await tableOf({ "year=2024/a.csv": "year,x\n2024,0.5\n" }, { labels: ["year"] });
  expect(table).toMatchObject({ columns: ["x"], labels: { year: ["2024"] } });
});

test("an empty part may have a header of numbers, and labels get one notice", async () => {
  const table = await tableOf({
    "a.csv": ",0,1\nann,.5,.25\nbob,.3,.2\n",
    "b.csv": ",0,1\n",
    "c.csv": ",0,1\ncy,.7,.1\n",
  });
  expect([table.rows, table.notices.includes("left out")]).toEqual([3, false]);
});

test("a long table's row keeps its partition, unless it has two", async () => {
  const options = { triplets: ["user", "item", "n"], labels: ["shop"] };
  const files = (second) => ({
    "shop=1/a.csv": "user,item,n\nann,tea,1\n",
    "shop=2/a.csv": `user,item,n\n${second},jam,2\n`,
  });
  expect((await tableOf(files("bob"), options)).labels).toEqual({ user: ["ann", "bob"], shop: ["1", "2"] });
  await expectError(() => tableOf(files("ann"), options), "ERR_INVALID_INPUT", {
    mentions: ['"ann"', '"shop"'],
  });
});

test("a fit streams a folder in every pass, through links too", async () => {
  const folder = folderOf({ "0.npy": npy(0, 2), "1.npy": npy(2, 2, 0, 1, 2, 1) });
  symlinkSync(join(folderOf({ blob: npy(1, 2, 4, 1) }), "blob"), join(folder, "2.npy"));
  const model = await newPca().fit(read(folder));
  expect([model.nSamplesSeen, ...model.mean]).toEqual([3, 2, 1]);
});

test("the parts of a long table are joined by their ids", async () => {
  const files = { "a.csv": "user,item,n\nann,tea,1\n", "b.csv": "user,item,n\nann,jam,2\nbob,tea,3\n" };
  const table = await tableOf(files, { triplets: ["user", "item", "n"] });
  expect(table).toMatchObject({
    columns: ["jam", "tea"],
    cells: [
      [2, 1],
      [0, 3],
    ],
    labels: { user: ["ann", "bob"] },
  });
});

test.each([
  ["no table", { _SUCCESS: "" }, ["holds no table"]],
  ["no rows", { "a.csv": "a,b\n" }, ["no rows"]],
  ["two kinds", { "a.csv": "a\n1\n", "b.npy": npy(1, 1, 1) }, ['"csv", "npy"']],
  ["a log of deleted rows", { "_delta_log/0.json": "{}", "a.csv": "a\n1\n" }, ["Delta Lake"]],
  ["a part that lacks a column", { "a.csv": "a,b\n1,2\n", "b.csv": "a,c\n1,2\n" }, ["b.csv", '"b"']],
  [
    "a part with longer vectors",
    { "a.jsonl": '{"v":[1,2]}\n', "b.jsonl": '{"v":[1,2,3]}\n' },
    ["b.jsonl", "has 3 values"],
  ],
  ["a wider part", { "a.npy": npy(1, 1, 1), "b.npy": npy(1, 2, 1, 2) }, ["b.npy", "has 2"]],
  ["a part without the header", { "a.csv": "a,b\n1,2\n", "b.csv": "1.5,2\n3.5,4\n" }, ["b.csv", '"a"']],
])("a folder with %s is refused", (_, files, mentions) =>
  expectError(() => tableOf(files), "ERR_INVALID_INPUT", { mentions }),
);

describe("a declared size past the memory is refused before it is read", () => {
  const header = npyHeader("<f8", 2 ** 30, 2 ** 12);
  const inFortranOrder = Buffer.from(header.toString("latin1").replace("False", "True "), "latin1");
  const gzipped = (bytes) => join(folderOf({ "x.npy.gz": gzipSync(bytes) }), "x.npy.gz");

  test("by readTable", () =>
    expectError(() => readTable(gzipped(header)), "ERR_LIMIT_EXCEEDED", { mentions: ["read()"] }));
  test("in Fortran order", () =>
    expectError(() => newPca({ nComponents: 1 }).fit(read(gzipped(inFortranOrder))), "ERR_LIMIT_EXCEEDED", {
      mentions: ["Unpack"],
    }));
  test("as columns", () =>
    expectError(() => readTable(gzipped(npyHeader("<f8", 1, 2 ** 30))), "ERR_LIMIT_EXCEEDED", {
      mentions: ["columns"],
    }));
});

test.each([
  ["safetensors", `\x48\0\0\0\0\0\0\0{"x":{"dtype":"F32"}}\xff\xfe`],
  ["encrypted Parquet", "PARE\xff\xfe"],
  ["Avro", "Obj\x01\xff"],
  ["Git LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"],
])("%s is named for what it is", (name, bytes) =>
  expectError(
    () => readTable(join(folderOf({ x: Buffer.from(bytes, "latin1") }), "x")),
    "ERR_INVALID_INPUT",
    { mentions: [name] },
  ),
);
