// Codes, recall and the affine map, beside plain JavaScript.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { PCA, toRows } from "../../lib";
import { commandLineIn } from "../cli/support";
import { scratchFolder } from "../io/support";
import { expectClose, expectError, sum } from "../support/assertions";
import { batchesOf, mapCells, sliceRows } from "../support/data";
import { newIncremental, newLogistic, newPca } from "../support/estimators";
import { gaussian, reloaded } from "./support";

const COLS = 24;
const draw = (seed, rows = 300) =>
  mapCells(gaussian(rows, COLS, seed), (x, _, j) => Math.fround((x + 1.5) / (1 + j / 4)));
const X = draw(1);
const dot = (a, b) => sum(a.map((x, j) => x * b[j]));
const unpack = (row, k) => Array.from({ length: k }, (_, j) => (row[j >> 3] >> (7 - (j % 8))) & 1);
const NEARNESS = {
  dot,
  cosine: (a, b) => dot(a, b) / Math.hypot(...b),
  l2: (a, b) => -sum(a.map((x, j) => (x - b[j]) ** 2)),
};

function recallOf(reduced, metric, reducedMetric = metric) {
  const nearest = (rows, by) =>
    rows.map((query, q) =>
      rows
        .map((row, i) => [i === q ? -Infinity : NEARNESS[by](query, row), i])
        .sort((a, b) => b[0] - a[0])
        .slice(0, 10)
        .map(([, i]) => i),
    );
  const truth = nearest(toRows(X), metric);
  return (
    nearest(reduced, reducedMetric).flatMap((found, q) => found.filter((i) => truth[q].includes(i))).length /
    (10 * X.rows)
  );
}

describe.each([
  { nComponents: 13 },
  { nComponents: 13, center: false, normalize: true },
  { nComponents: 16, scale: true, whiten: true },
])("with %j", (options) => {
  const model = newPca(options).fitSync(X);
  const scores = toRows(model.transformSync(X));

  test("int8 is the scores, turned, with a root mean square of a quarter of 127", () => {
    const codes = toRows(model.transformSync(X, { codes: "int8" }));
    const size = (rows) => Math.sqrt(sum(rows.map((row) => dot(row, row))) / rows.length);
    expectClose([size(codes) / Math.sqrt(options.nComponents) / (127 / 4)], [1], 0.01);
    const products = (rows) => rows.slice(1).map((row, i) => dot(row, rows[i]) / size(rows) ** 2);
    const isClipped = (row) => row.some((code) => Math.abs(code) === 127);
    const whole = (_, i) => !isClipped(codes[i]) && !isClipped(codes[i + 1]);
    expect(codes.filter(isClipped).length / X.rows).toBeLessThan(0.03);
    expectClose(products(codes).filter(whole), products(scores).filter(whole), 0.03);
  });

  test("each bit is set for about half the rows, and the padding for none", () => {
    const bits = toRows(model.transformSync(X, { codes: "bits" })).map((row) => unpack(row, 16));
    for (let j = 0; j < 16; j++) {
      const share = sum(bits.map((row) => row[j])) / X.rows;
      expect(Math.abs(share - (j < options.nComponents ? 0.5 : 0))).toBeLessThanOrEqual(
        j < options.nComponents ? 0.15 : 0,
      );
    }
  });

  test.each(["int8", "bits"] as const)("%s is the same by every route", async (codes) => {
    const expected = await model.transform(X, { codes });
    expect(expected.data.constructor.name).toBe(codes === "int8" ? "Int8Array" : "Uint8Array");
    const rows = toRows(expected);
    const streamed = [];
    for await (const item of model.transformStream(batchesOf(X, 77), { codes }))
      streamed.push(...toRows(item));
    expect(streamed).toEqual(rows);
    expect(toRows(X).map((row) => [...model.transformRow(row, { codes })])).toEqual(rows);
    expect(toRows(await newPca(options).fitTransform(X, { codes }))).toEqual(rows);
    const [indices, indptr] = [
      [...X.data.keys()].map((at) => at % COLS),
      Array.from({ length: X.rows + 1 }, (_, i) => i * COLS),
    ];
    expect(toRows(await model.transform({ ...X, format: "csr", indices, indptr }, { codes }))).toEqual(rows);
    const small = await PCA.load(await model.toBuffer({ resumable: false }));
    for (const other of [
      small,
      await reloaded(model),
      await newPca()
        .alignTo(small)
        .then((next) => next.fit(X)),
    ])
      expect(toRows(await other.transform(X, { codes }))).toEqual(rows);
  });

  test("the affine map, and its ONNX graph, give the scores of an aligned refit", async () => {
    const refitted = await (await newPca().alignTo(model)).fit(draw(2));
    const expected = (await refitted.transform(X)).data;
    const { weights, offset, normalize } = refitted.affineMap();
    const mapped = toRows(X).map((row) => toRows(weights).map((axis, i) => dot(axis, row) + offset[i]));
    expectClose(
      mapped.flatMap((row) => row.map((z) => z / (normalize ? Math.hypot(...row) : 1))),
      expected,
      1e-12,
    );
    await refitted.save(join(folder, "m"));
    succeed(["export", "m", "-o", "m.onnx"]);
    expectClose(runOnnx(join(folder, "m.onnx")), expected, 1e-6);
  });
});

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);

/** In a process of its own, as the runtime loads modules in a way that Jest does not allow. */
function runOnnx(path) {
  const script = `const { InferenceSession, Tensor, env } = require("onnxruntime-web");
    const { readFileSync } = require("node:fs");
    env.wasm.numThreads = 1;
    const x = new Tensor(Float32Array.from(JSON.parse(readFileSync(0, "utf8"))), [${X.rows}, ${COLS}]);
    InferenceSession.create(readFileSync(process.argv[1])).then((session) => session.run({ x }))
      .then(({ scores }) => console.log(JSON.stringify([...scores.data])));`;
  const options = { cwd: __dirname, input: JSON.stringify([...X.data]), encoding: "utf8" } as const;
  return JSON.parse(execFileSync(process.execPath, ["--liftoff-only", "-e", script, path], options));
}

test("an aligned model keeps its reference's scale and centre, though its rows are larger and elsewhere", async () => {
  const before = await newPca({ nComponents: COLS, center: false }).fit(X);
  const after = await reloaded(
    await (await newPca().alignTo(before)).fit(mapCells(draw(3), (x) => 5 * x - 2)),
  );
  for (const codes of ["int8", "bits"] as const)
    expect(await after.transform(X, { codes })).toEqual(await before.transform(X, { codes }));
});

test("the turn is the one that the docs describe, which old indexes depend on", () => {
  const k = 11;
  let state = 0n;
  function next() {
    const wrap = (value) => BigInt.asUintN(64, value);
    state = wrap(state + 0x9e3779b97f4a7c15n);
    let z = wrap((state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
    z = wrap((z ^ (z >> 27n)) * 0x94d049bb133111ebn);
    return z ^ (z >> 31n);
  }
  const row = Array.from({ length: k }, (_, j) => Math.sin(j + 1));
  const [turned, order] = [[...row], [...row.keys()]];
  for (let round = 0; round < 12; round++) {
    for (let i = k - 1; i > 0; i--) {
      const j = Number(next() % BigInt(i + 1));
      [order[i], order[j]] = [order[j], order[i]];
    }
    for (let pair = 0; pair + 1 < k; pair += 2) {
      const angle = 2 * Math.atan((1 + Number(next()) / 2 ** 64) / 4 + 1 / 32);
      const [a, b] = [turned[order[pair]], turned[order[pair + 1]]];
      turned[order[pair]] = Math.cos(angle) * a - Math.sin(angle) * b;
      turned[order[pair + 1]] = Math.sin(angle) * a + Math.cos(angle) * b;
    }
  }
  const components = row.map((_, i) => row.map((_, j) => Number(i === j)));
  const model = PCA.from({ components, center: false, explainedVariance: Array(k).fill(1) });
  expect([...model.transformRow(row, { codes: "int8" })]).toEqual(
    turned.map((z) => Math.round((127 / 4) * z) + 0),
  );
  expect(unpack(model.transformRow(row, { codes: "bits" }), k)).toEqual(turned.map((z) => Number(z > 0)));
});

test.each(["cosine", "dot", "l2"] as const)("recall by %s is what a plain search finds", async (metric) => {
  const model = await newIncremental({ nComponents: 12 }).fit(X);
  const expected = [
    recallOf(toRows(await model.transform(X)), metric),
    recallOf(toRows(await model.transform(X, { codes: "int8" })), metric),
    recallOf(
      toRows(await model.transform(X, { codes: "bits" })).map((row) => unpack(row, 12)),
      metric,
      "l2",
    ),
  ];
  const found = await Promise.all(
    ([undefined, "int8", "bits"] as const).map((codes) => model.recall(X, { metric, codes })),
  );
  // Neighbours that tie but for rounding may swap.
  expectClose(found, expected, 0.002);
});

test("selectForSearch keeps within the size, and its best trial can be repeated", async () => {
  const { best, trials } = await PCA.selectForSearch(X, { metric: "dot", bytes: 12 });
  expect(best).toMatchObject({ options: { nComponents: 12, center: false }, codes: "int8", bytes: 12 });
  expect(trials.map(({ bytes }) => bytes).sort((a, b) => a - b)).toEqual([
    2, 2, 3, 3, 4, 4, 6, 6, 12, 12, 12, 12,
  ]);
  const codes = await new PCA(best.options).fitTransform(X, { codes: best.codes });
  expectClose([best.recall], [recallOf(toRows(codes), "dot")], 0.002);
});

test("the commands tune and transform give what the API does", async () => {
  save(toRows(X).join("\n"), "x.csv");
  const search = ["tune", "x.csv", "--metric", "cosine", "--bytes", "8"];
  expect(JSON.parse(succeed([...search, "--json"]))).toEqual(
    await PCA.selectForSearch(X, { metric: "cosine", bytes: 8 }),
  );
  expect(succeed(search)).toMatch(/\n0\.\d+ +8 +-k 8 --no-center --normalize +--codes int8\n/);
  succeed(["fit", "x.csv", "-k", "9", "--no-center", "-o", "m9"]);
  expect(succeed(["info", "m9"])).toMatch(/of the sum of squares.*\nCentred +no/);
  succeed(["transform", "m9", "x.csv", "--codes", "int8", "-o", "codes.npy"]);
  const model = await PCA.load(join(folder, "m9"));
  expect(bytesOf("codes.npy").toString("latin1", 0, 128)).toContain("'|i1'");
  expect([...new Int8Array(bytesOf("codes.npy").subarray(128))]).toEqual([
    ...(await model.transform(X, { codes: "int8" })).data,
  ]);
  succeed(["export", "m9", "-o", "map.safetensors"]);
  const { weights, offset } = model.affineMap();
  expect([
    ...new Float64Array(new Uint8Array(bytesOf("map.safetensors").subarray(-8 * 9 * (COLS + 1))).buffer),
  ]).toEqual([...weights.data, ...offset]);
  expect(run(["export", "m9", "-o", "map.txt"]).status).toBe(2);
});

test.each([
  [
    () =>
      newPca()
        .fitSync(X)
        .transform(X, { codes: "int4" } as never),
    "ERR_INVALID_OPTION",
  ],
  [
    () =>
      newLogistic().fitTransform(
        [
          [0, 1],
          [1, 0],
        ],
        { codes: "bits" },
      ),
    "ERR_INVALID_OPTION",
  ],
  [
    () =>
      newPca()
        .fitSync(X)
        .recall(X, {} as never),
    "ERR_INVALID_OPTION",
  ],
  [
    () =>
      newPca()
        .fitSync(X)
        .recall(sliceRows(X, 0, 10), { metric: "l2" }),
    "ERR_INVALID_INPUT",
  ],
  [
    () =>
      newPca()
        .fitSync(X)
        .recall(
          mapCells(X, (x, i) => (i === 7 ? Number.NaN : x)),
          { metric: "l2" },
        ),
    "ERR_INVALID_INPUT",
  ],
])("mistake %# is refused", (call, code) => expectError(call, code));

test.each([
  ["l2", "a wild first row", (x, i) => (i === 0 ? 9999 : x)],
  ["l2", "two far clusters", (x, i) => x + 3000 * (i % 2)],
  ["l2", "a fill value", (x, i) => (i === 9 ? 9.97e36 : x)],
  ["cosine", "some rows of zeros", (x, i) => (i % 5 === 0 ? 0 : x)],
  ["cosine", "a large offset", (x) => x + 1000],
] as const)("by %s, all the components keep every neighbour of rows with %s", async (metric, _, change) => {
  const rows = mapCells(gaussian(400, COLS, 7), (x, i) => Math.fround(change(x, i)));
  const model = await newPca({ center: false }).fit(rows);
  expect(await model.recall(rows, { metric })).toBeGreaterThan(0.99);
});
