// What embedding services, databases and Node programs produce.
import fc from "fast-check";
import { toRows } from "../../lib";
import { toTable } from "../../lib/tools/io";
import { decimalValue, timeValue } from "../../lib/tools/io/columnar/exact-values";
import { expectError } from "../support/assertions";
import { uniforms } from "../support/data";
import { contentsOf, fixture, scratchFolder } from "./support";

const { save } = scratchFolder();
const draw = uniforms(3);
const vectors = Array.from({ length: 12 }, () => Array.from({ length: 80 }, () => Math.fround(draw() - 0.5)));
const bytes = (row, Type: { from(row): { buffer } } = Float32Array) => Buffer.from(Type.from(row).buffer);
const lines = (values) => values.map((value) => JSON.stringify(value)).join("\n");
const quiet = { onNotice() {} };

describe("encoded vectors", () => {
  const base64 = vectors.map((row) => bytes(row).toString("base64"));

  test.each([
    ["a.jsonl", lines(base64.map((v, tokens) => ({ tokens, v })))],
    ["b.jsonl", lines(base64.map((embedding, tokens) => ({ tokens, body: { data: [{ embedding }] } })))],
    ["c.csv", ["tokens,v", ...base64.map((v, tokens) => `${tokens},${v}`)].join("\n")],
    ["d.csv", ["tokens,v", ...vectors.map((v, i) => `${i},\\x${bytes(v).toString("hex")}`)].join("\n")],
  ])("%s gives the vectors, not the numbers beside them", async (name, text) => {
    expect((await contentsOf(save(text, name))).rows).toEqual(vectors);
  });

  test("a blob, and base64 of bytes, need their type", async () => {
    const small = vectors.map((row) => row.map((x) => Math.floor(250 * x)));
    for (const [expected, vectorType, encode] of [
      [vectors, "float32", (row) => bytes(row)],
      [vectors, "float64", (row) => new Uint8Array(bytes(row, Float64Array))],
      [small, "int8", (row) => bytes(row, Int8Array).toString("base64")],
    ] as const) {
      const records = expected.map((row, tokens) => ({ tokens, v: encode(row) }));
      await expectError(() => toTable(records, quiet), "ERR_INVALID_INPUT", { mentions: ["vectorType"] });
      expect(toRows(await toTable(records, { vectorType, ...quiet }))).toEqual(expected);
      expect((await toTable(records, { labels: ["v"], ...quiet })).columns).toEqual(["tokens"]);
    }
  });

  test.each([12, 16, 24, 32, 64])("random keys of %d bytes stay labels", async (length) => {
    const key = () => Buffer.from(Array.from({ length }, () => 256 * draw()));
    const records = vectors.map(([x]) => ({
      x,
      blob: key(),
      text: key().toString("base64"),
      hex: key().toString("hex"),
    }));
    expect((await toTable(records, quiet)).columns).toEqual(["x"]);
  });

  test("a vector of another length is refused, with its line", async () => {
    const text = lines([...base64, bytes([1, 2, 3]).toString("base64")].map((v) => ({ v })));
    await expectError(() => contentsOf(save(text, "e.jsonl")), "ERR_INVALID_INPUT", {
      mentions: ["line 13", "3 values"],
    });
  });
});

test("a reply to several inputs gives a row for each", async () => {
  const groups = [vectors.slice(0, 1), vectors.slice(1, 8), vectors.slice(8)];
  const data = (group) => group.map((embedding, index) => ({ index, embedding }));
  const batch = groups.map((group, i) => ({
    custom_id: `p${i}`,
    response: { body: { data: data(group) } },
    error: null,
  }));
  const { rows, labels } = await contentsOf(save(lines(batch), "batch.jsonl"));
  expect(rows).toEqual(vectors);
  expect(labels.custom_id.join("")).toBe(`p0${"p1".repeat(7)}${"p2".repeat(4)}`);
  expect(labels["response.body.data.index"].join("")).toBe("001234560123");
  expect(
    (await contentsOf(save(lines(groups.map((embeddings) => ({ embeddings }))), "o.jsonl"))).rows,
  ).toEqual(vectors);
});

describe(".fvecs", () => {
  const fileOf = (rows, Type?) =>
    Buffer.concat(rows.flatMap((row) => [bytes([row.length], Int32Array), bytes(row, Type)]));

  test("and .bvecs are read", async () => {
    expect((await contentsOf(save(fileOf(vectors), "a.fvecs"))).rows).toEqual(vectors);
    const small = [
      [1, 2, 255],
      [0, 7, 128],
    ];
    expect((await contentsOf(save(fileOf(small, Uint8Array), "a.bvecs"))).rows).toEqual(small);
  });

  test.each([
    [fileOf(vectors).subarray(0, -2), "b.fvecs", "row 12 is cut short"],
    [fileOf([vectors[0], [1, 2], vectors[1]]), "c.fvecs", "row 2 has 2 values"],
    [fileOf(vectors), "d.bin", "a binary file"],
  ])("a faulty file is refused, %#", (content, name, fault) =>
    expectError(() => contentsOf(save(content, name)), "ERR_INVALID_INPUT", { mentions: [fault] }),
  );
});

describe("arrays of objects", () => {
  test("toTable sorts a driver's values into features and labels", async () => {
    const table = await toTable(
      [
        { id: 2n ** 63n - 1n, at: new Date(0), x: 1.5, ok: true, price: "2.50" },
        { id: 2n ** 63n - 2n, at: new Date(1), x: null, ok: false, price: "3.00", late: 4n },
      ],
      { features: ["price"], ...quiet },
    );
    expect(table.columns).toEqual(["x", "ok", "price", "late"]);
    expect(toRows(table)).toEqual([
      [1.5, 1, 2.5, Number.NaN],
      [Number.NaN, 0, 3, 4],
    ]);
    expect(table.labels).toEqual({
      id: ["9223372036854775807", "9223372036854775806"],
      at: ["1970-01-01", "1970-01-01T00:00:00.001Z"],
    });
  });

  test.each([[null], [[]], [[1]], [[[1, 2]]], [[{}]]])("toTable refuses %j", (records) =>
    expectError(() => toTable(records), "ERR_INVALID_INPUT"),
  );

  test("a JSON array gives what its items give as lines, whatever their text holds", () => {
    const words = fc.array(
      fc.constantFrom("a", ",", ":", "[", "}", '"', "\\", " ", "\n", "NaN", "12345678901234567", "é"),
    );
    const record = fc.record({
      name: words.map((list) => `n_${list.join("")}`),
      x: fc.double({ min: -9, max: 9, noNaN: true }),
    });
    return fc.assert(
      fc.asyncProperty(fc.array(record, { minLength: 2 }), fc.nat(2), async (records, indent) => {
        const { rows, labels } = await contentsOf(save(JSON.stringify(records, null, indent), "a.json"));
        expect({ rows, labels }).toEqual({
          rows: records.map(({ x }) => [x + 0]),
          labels: { name: records.map(({ name }) => name) },
        });
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  test("a comma too many is called damage", () =>
    expectError(() => contentsOf(save('[{"x": 1},]', "t.json")), "ERR_INVALID_INPUT", {
      mentions: ["damaged"],
    }));

  test("Python's NaN is missing, and a long id keeps its digits", async () => {
    const text = '[{"id": 1234567890123456789, "x": NaN},\n {"id":\n1234567890123456788, "x": 2}]';
    expect(await contentsOf(save(text, "p.json"))).toMatchObject({
      rows: [[Number.NaN], [2]],
      labels: { id: ["1234567890123456789", "1234567890123456788"] },
    });
  });
});

test.each([
  [1234567890123456789n, 0, "1234567890123456789"],
  [-1234567890123456789n, 20, "-0.01234567890123456789"],
  [1500000000000000000n, 18, 1.5],
  [12n, -2, 1200],
])("the decimal %d with scale %d is %s", (units, scale, value) =>
  expect(decimalValue(units, scale)).toBe(value),
);

test.each(["exact.parquet", "exact.arrow"])(
  "%s keeps its labels' digits, and its blobs are vectors once told",
  async (name) => {
    await expectError(() => contentsOf(fixture(name)), "ERR_INVALID_INPUT", { mentions: ["vectorType"] });
    const { rows, labels } = await contentsOf(fixture(name), { vectorType: "float32" });
    expect(rows).toEqual([
      [0.5, -1.25, 3, 7],
      [2, 2, 2, 2],
      [0.125, 9, -4, 1],
    ]);
    expect(labels).toEqual({
      key: ["1234567890123456789", "-1234567890123456790", ""],
      sum: ["1234567890123456.789", "-1234567890123456.79", ""],
      at: ["2023-11-14T22:13:20.123456789Z", "1969-12-31T23:59:59.999999999Z", ""],
    });
    const { rows: sums } = await contentsOf(fixture(name), { columns: ["sum"] });
    expect(sums.flat()).toEqual([Number(labels.sum[0]), Number(labels.sum[1]), Number.NaN]);
  },
);

test("a time keeps its nanoseconds, before 1970 too", () => {
  expect([-1n, 1000n, 1_000_000n].map(timeValue)).toEqual([
    "1969-12-31T23:59:59.999999999Z",
    "1970-01-01T00:00:00.000001Z",
    new Date(1),
  ]);
});

describe("a driver's objects", () => {
  // As bson and decimal.js define them.
  class ObjectId {
    constructor(readonly buffer: Buffer) {}
    toJSON() {
      return this.buffer.toString("hex");
    }
  }
  class Decimal128 {
    constructor(readonly digits: number[]) {}
    toString() {
      return this.digits.join(".");
    }
    toJSON() {
      return { $numberDecimal: this.toString() };
    }
  }

  test("an id is a label, and a decimal a number or a label with all its digits", async () => {
    const records = [1, 2].map((n) => {
      const user = new ObjectId(Buffer.alloc(12, 0xa0 + n));
      return { user, owner: { user }, price: new Decimal128([n, 50]), x: n };
    });
    const table = await toTable(records, quiet);
    expect(table.columns).toEqual(["price", "x"]);
    expect(toRows(table)).toEqual([
      [1.5, 1],
      [2.5, 2],
    ]);
    expect(table.labels.user).toEqual(["a1".repeat(12), "a2".repeat(12)]);
    expect((await toTable(records, { labels: ["price"], ...quiet })).labels.price).toEqual(["1.50", "2.50"]);
  });

  test("a class that does not write itself is a struct", async () => {
    class Reply {
      constructor(readonly embedding: number[]) {}
    }
    expect(
      toRows(
        await toTable(
          vectors.map((row) => ({ reply: new Reply(row) })),
          quiet,
        ),
      ),
    ).toEqual(vectors);
  });

  test.each([
    ["nested", (row) => ({ inner: bytes(row) })],
    ["in an ArrayBuffer", (row) => Float32Array.from(row).buffer],
    ["as JSON has a Buffer", (row) => bytes(row).toJSON()],
    ["as JSON text", (row) => JSON.stringify(bytes(row))],
  ])("bytes %s are a blob", async (_, wrap) => {
    const records = vectors.map((row, tokens) => ({ tokens, v: wrap(row) }));
    await expectError(() => toTable(records, quiet), "ERR_INVALID_INPUT", { mentions: ["vectorType"] });
    expect(toRows(await toTable(records, { vectorType: "float32", ...quiet }))).toEqual(vectors);
  });
});

test.each([
  ["wrapped", (blob) => blob.toString("base64").replace(/.{76}/g, "$&\n")],
  ["wrapped as COPY writes it", (blob) => blob.toString("base64").replace(/.{76}/g, "$&\\n")],
  ["for URLs", (blob) => blob.toString("base64url")],
])("base64 %s gives the vectors", async (_, encode) => {
  const records = vectors.map((row, tokens) => ({ tokens, v: encode(bytes(row)) }));
  expect(toRows(await toTable(records, quiet))).toEqual(vectors);
});

test("long tokens in base64url stay labels", async () => {
  const token = () => Buffer.from(Uint8Array.from({ length: 72 }, () => 256 * draw())).toString("base64url");
  const records = vectors.map(([x]) => ({ x, token: token() }));
  expect((await toTable(records, quiet)).columns).toEqual(["x"]);
});

test("a short name is not base64url, though it decodes to likely floats", async () => {
  const records = vectors.map(([x], i) => ({ x, name: bytes([1, 0.5, 1.5 + i / 64]).toString("base64url") }));
  expect((await toTable(records, quiet)).columns).toEqual(["x"]);
});

test.each([
  ["Gemini", (group) => group.map((values) => ({ values })), undefined],
  ["Cohere", (float) => ({ float, int8: null }), undefined],
  ["Cohere in base64", (group) => ({ base64: group.map((row) => bytes(row).toString("base64")) }), undefined],
  ["Cohere in two types", (float) => ({ int8: float.map(() => [1, 2]), float }), ["embeddings.float"]],
])("a reply of %s gives a row for each vector", async (_, embed, columns) => {
  for (const groups of [[vectors], [vectors.slice(0, 1), vectors.slice(1)]]) {
    const path = save(
      lines(groups.map((group, tokens) => ({ tokens, embeddings: embed(group) }))),
      "r.jsonl",
    );
    expect((await contentsOf(path, { columns })).rows).toEqual(vectors);
  }
});
