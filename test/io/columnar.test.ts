import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { PcaError } from "../../lib/errors";
import { readTable } from "../../lib/tools/io";
import { FlatTable } from "../../lib/tools/io/columnar/flatbuffer";
import { readRuns } from "../../lib/tools/io/columnar/parquet-runs";
import { expectError } from "../support/assertions";
import { contentsOf, fixture, scratchFolder } from "./support";

const { save } = scratchFolder();
const file = (name) => fixture(join("columnar", name));
const bytesOf = (...names) => Buffer.concat(names.map((name) => readFileSync(file(name))));
const ROWS = [
  [1.5, 2],
  [2.5, 1],
  [4, 7],
];
const CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"].map((codec) => `${codec}.parquet`);
const inBoth = (name, labels) => ["arrow", "parquet"].map((format) => [`${name}.${format}`, labels]);
const expectRefusal = (path, code, ...mentions) =>
  expectError(() => readTable(path, { onNotice() {} }), code, { mentions });

describe("layouts", () => {
  test.each([
    ...[...CODECS, "runs.arrow", "old.arrows", "old.arrow", "polars.arrow"].map((name) => [name, {}]),
    ["view.arrow", { stars: ["5", "3", "4"] }],
    ["large-view.arrow", { stars: ["5", "3", "4"] }],
    ...inBoth("duration", { took: ["1", "2", "3"] }),
    ...inBoth("period", { month: ["600", "601", "602"], band: expect.any(Array) }),
    ...inBoth("levels", { site: ["7", "7", "9"], __index_level_1__: ["1", "2", "1"] }),
    ["polars-zstd.arrow", { kind: ["x", "y", "x"] }],
    ["polars-lz4.arrow", { kind: ["x", "y", "x"] }],
    ["polars-long-text.parquet", { text: Array(3).fill("a".repeat(17_000)) }],
    ["duckdb.parquet", { wait: Array(3).fill("P14M2DT1.5S"), until: ["", "", ""] }],
    ["duckdb.arrow", { wait: Array(3).fill("[14,2,1500000000]"), until: ["", "", ""] }],
    ["bad-json.parquet", { note: ["{", "[1", "x"] }],
  ])("%s", async (name, labels) => {
    const found = await contentsOf(file(name));
    expect([found.rows, found.labels]).toEqual([ROWS, labels]);
  });

  test.each(["1.0", "2.0"])("nulls and encodings in pages of version %s", async (version) => {
    const each = (value) => Array.from({ length: 120 }, (_, row) => value(row, (row % 50) - 20));
    const points = (row) =>
      Array.from({ length: row % 3 }, (_, item) => ({ x: `${row}`, tags: Array(item).fill("t") }));
    const columns = ["tiny", "delta", "split", "half", "price", "flag"];
    expect(await contentsOf(file(`encodings-${version}.parquet`), { columns })).toMatchObject({
      rows: each((row, n) => (row % 7 === 0 ? Array(6).fill(NaN) : [n, n, n, n, n, Number(n > 0)])),
      labels: {
        name: each((row) => `row ${row}`),
        points: each((row) => (row % 11 === 0 ? "" : JSON.stringify(points(row)))),
      },
    });
  });

  test.each(["struct.arrow", "struct.parquet"])("in %s, a list of durations is no vector", async (name) => {
    expect(await contentsOf(file(name))).toMatchObject({ rows: ROWS, columns: ["s.v_0", "s.v_1"] });
  });

  test("appended streams are all read, each with its own dictionary", async () => {
    expect(await contentsOf(save(bytesOf("first.arrows", "second.arrows"), "both"))).toMatchObject({
      rows: [...ROWS, ...ROWS],
      labels: { word: ["first", "first", "first", "second", "second", "second"] },
    });
  });

  test("text that starts as Parquet does is text", async () => {
    expect((await contentsOf(save("PAR1,PAR2\n1,2\n"))).columns).toEqual(["PAR1", "PAR2"]);
  });
});

describe("refusals", () => {
  const changed = (name, change) => {
    const bytes = bytesOf(name);
    change(bytes);
    return bytes;
  };

  test.each([
    ["encrypted", bytesOf("encrypted.parquet"), "encrypted"],
    ["an encrypted column", bytesOf("encrypted-column.parquet"), "encrypted"],
    ["no rows", bytesOf("empty.parquet"), "no rows"],
    ["appended streams that differ", bytesOf("plain.arrows", "first.arrows"), "other columns"],
    ["joined Arrow files", bytesOf("runs.arrow", "runs.arrow"), "leaves out"],
    ["joined Arrow files in a pipe", gzipSync(bytesOf("runs.arrow", "runs.arrow")), "damaged"],
    [
      "a page that fails its checksum",
      changed("none.parquet", (bytes) => {
        bytes[bytes.indexOf(Buffer.from(Float64Array.of(1.5, 2.5).buffer)) + 6]++;
      }),
      /"a".*checksum/,
    ],
    [
      "a count of buffers that would fill the heap",
      changed("plain.arrows", (bytes) => {
        const batch = new FlatTable(bytes.subarray(bytes.readInt32LE(4) + 16)).table(2);
        bytes.writeInt32LE(2 ** 30, batch.vector(2, 16).byteOffset - bytes.byteOffset - 4);
      }),
      "damaged",
    ],
    [
      "big-endian Arrow",
      // No writer makes it on a little-endian machine. The schema's first slot is pointed at a count, which is not 0.
      changed("plain.arrows", (bytes) => {
        const message = bytes.subarray(8);
        const { start } = new FlatTable(message).table(2);
        const slots = start - message.readInt32LE(start);
        const fields = message.readUInt16LE(slots + 6);
        message.writeUInt16LE(fields + message.readUInt32LE(start + fields), slots + 4);
      }),
      "big-endian",
    ],
  ])("%s", (_, bytes, fault) => expectRefusal(save(bytes, "bad"), "ERR_INVALID_INPUT", "bad: ", fault));

  test.each(["snappy.parquet", "encodings-1.0.parquet", "view.arrow", "polars-zstd.arrow"])(
    "damage to %s gives coded errors, and spoils no later read",
    async (name) => {
      const [whole, bytes] = [await contentsOf(file(name)), bytesOf(name)];
      let refused = 0;
      for (let at = 12; at < bytes.length - 4; at += Math.ceil(bytes.length / 40)) {
        await contentsOf(save(Buffer.from(bytes).fill(0xfe, at, at + 3), "damaged")).catch((error) => {
          expect(error).toBeInstanceOf(PcaError);
          refused++;
        });
      }
      expect(refused).toBeGreaterThan(10);
      expect(await contentsOf(file(name))).toEqual(whole);
    },
  );
});

test.each([
  ["no bytes", [], undefined],
  ["too few bytes", [3], 8],
])("runs with %s are refused", (_, bytes, width) => {
  expect(() => readRuns(Uint8Array.from(bytes), width, new Uint32Array(8))).toThrow("damaged");
});

test.each([1, 7, 17, 25, 31, 32])("values are unpacked from %d bits", (width) => {
  const values = Array.from({ length: 8 }, (_, index) => (2 ** 32 - 1 - 0x1357_9bdf * index) % 2 ** width);
  const packed = values.reduceRight((all, value) => (all << BigInt(width)) | BigInt(value), 0n);
  const bytes = Buffer.from(packed.toString(16).padStart(2 * width, "0"), "hex").reverse();
  const found = new Uint32Array(8);
  readRuns(Uint8Array.of(3, ...bytes), width, found);
  expect([...found]).toEqual(values);
});

function inChild(flags, script, ...paths) {
  const io = JSON.stringify(join(__dirname, "..", "..", "dist", "tools", "io"));
  const program = `const { read } = require(${io}); const paths = process.argv.slice(1); (async () => { ${script} })()`;
  const options = { encoding: "utf8", timeout: 60_000 } as const;
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [...flags, "-e", program, ...paths],
    options,
  );
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout.trim().split("\n");
}

// The size of what is gzipped is unknown, so it is read as a large file is.
describe("in a thread", () => {
  const zipped = (name) => save(gzipSync(bytesOf(name)), `${name}.gz`);

  test.each(["duration.parquet", "duration.arrow", "polars.arrow"])(
    "%s gives the same table",
    async (name) => {
      const [{ notices, ...table }, found] = [await contentsOf(file(name)), await contentsOf(zipped(name))];
      expect(found).toMatchObject(table);
      expect(found.notices.includes('"took"')).toBe(notices.includes('"took"'));
    },
  );

  test("a long table", async () => {
    const options = { triplets: ["site", "a", "b"] };
    expect((await contentsOf(zipped("levels.parquet"), options)).rows).toEqual([
      [0, 2, 1],
      [7, 0, 0],
    ]);
  });

  test("an error keeps its code and its place", async () => {
    const path = save(gzipSync(readFileSync(fixture("ragged.parquet"))), "ragged");
    await expectError(() => readTable(path), "ERR_INVALID_INPUT", { row: 1, mentions: ["row 2"] });
  });

  test("a pass that is dropped does not keep the process alive", () => {
    const script = "console.log((await read(paths[0])()[Symbol.asyncIterator]().next()).value.rows)";
    expect(inChild([], script, zipped("none.parquet"))).toEqual(["3"]);
  });
});

test("each limit is met before a small heap is full", () => {
  const batch = bytesOf("long-list.arrow");
  batch.writeBigInt64LE(2n ** 35n, batch.lastIndexOf("28b52ffd", undefined, "hex") - 8);
  const footer = Buffer.alloc(1 << 23);
  footer.write("PAR1\x15");
  footer.writeUInt32LE(footer.length - 12, footer.length - 8);
  footer.write("PAR1", footer.length - 4);
  const cases = [
    [file("deep.parquet"), "nested over 64 deep"],
    [file("long-list.parquet"), "a list has over"],
    [file("long-list.arrow"), "a list has over"],
    [file("long-page.parquet"), "larger heap"],
    [save(batch, "batch.arrow"), "over 4 GiB"],
    [save(footer, "footer.parquet"), "larger heap"],
  ];
  const script = `for (const path of paths)
    await read(path)()[Symbol.asyncIterator]().next().catch((error) => console.log(error.code, error.message));`;
  expect(inChild(["--max-old-space-size=64"], script, ...cases.map(([path]) => path))).toEqual(
    cases.map(([, fault]) => expect.stringMatching(`^ERR_LIMIT_EXCEEDED .*${fault}`)),
  );
});
