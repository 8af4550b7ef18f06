// What a model learns of its columns from the data, at default options.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load, toRows } from "../../lib";
import { read, readTable } from "../../lib/tools/io";
import { commandLineIn } from "../cli/support";
import { scratchFolder } from "../io/support";
import { edited } from "../model-files/support";
import { toCoo, toCsr } from "../sparse/support";
import { expectClose, expectError } from "../support/assertions";
import { binaryData, factorData, mapCells, matrixOf, sliceRows, uniforms } from "../support/data";
import { device } from "../support/device";
import {
  estimators,
  latentEstimators,
  linearEstimators,
  newLogistic,
  newPca,
  newProbabilistic,
  stateOf,
} from "../support/estimators";

const { folder, save } = scratchFolder();
const reloaded = async (model) => load(await model.toBuffer({ rows: true }), { device });
const NAMES = ["a", "b", "c", "d", "e"];
const named = (X, columns = NAMES) => ({ ...X, columns });
const reversed = (X) =>
  named(
    mapCells(X, (_, i, j) => X.data[(i + 1) * X.cols - 1 - j]),
    NAMES.toReversed(),
  );
const [X, Y] = [binaryData(50, 5, 1), binaryData(50, 5, 2)];

describe.each(estimators)("$name", ({ create }) => {
  test("takes its names from the data, and matches reads, batches and a stream's items to them", async () => {
    const model = await reloaded(await create().fit(named(X)));
    const plain = await create().fit(X);
    expect([model.featureNames, plain.featureNames]).toEqual([NAMES, undefined]);
    expect(await model.transform(reversed(Y))).toEqual(await plain.transform(Y));
    expect(stateOf(await model.partialFit(reversed(Y)))).toEqual(stateOf(await plain.partialFit(Y)));
    expect(stateOf(await create().fit([X, named(X), reversed(Y)]))).toEqual(
      stateOf(await create().fit([X, X, Y])),
    );
  });

  test("matches a batch that was passed before the names were known", async () => {
    const [model, batch] = [create(), reversed(Y)];
    const calls = [model.partialFit(named(X)), model.partialFit(batch)];
    batch.data.fill(0);
    await Promise.all(calls);
    expect(stateOf(model)).toEqual(stateOf(await (await create().partialFit(X)).partialFit(Y)));
  });

  test("refuses other names, with both lists", async () => {
    const model = await create().fit(named(X));
    const other = named(Y, ["v", "w", "x", "y", "z"]);
    const mentions = ['"a", "b", "c", "d", "e"', '"v", "w", "x", "y", "z"'];
    for (const use of [
      () => model.transform(other),
      () => model.partialFit(other),
      () => create().fit([named(X), other]),
    ])
      await expectError(use, "ERR_INVALID_INPUT", { mentions });
  });
});

test("a fresh fit takes the new data's names, also after a load, unless they were given", async () => {
  const [learnt, given] = await Promise.all(
    [{}, { featureNames: NAMES }].map(async (options) => reloaded(await newPca(options).fit(named(X)))),
  );
  expect((await learnt.fit(reversed(X))).featureNames).toEqual(NAMES.toReversed());
  expect((await learnt.fit(X)).featureNames).toBeUndefined();
  expect((await given.fit(reversed(X))).featureNames).toEqual(NAMES);
});

describe.each(linearEstimators)("$name merges", ({ create }) => {
  const all = { nComponents: 5 };

  test.each([
    ["many rows", 40],
    ["fewer rows than columns", 3],
  ])("a model of %s whose columns are in another order", async (_, rows) => {
    const table = mapCells(factorData(60, 5, 3, 2), (value, _row, j) => value * 10 ** j + j);
    const [first, rest] = [sliceRows(table, 0, 60 - rows), sliceRows(table, 60 - rows)];
    const model = await create(all).partialFit(named(first));
    await model.merge(await create(all).partialFit(reversed(rest)));
    const whole = await newPca(all).fit(table);
    expectClose(model.mean, whole.mean, 1e-9);
    expectClose(model.components, whole.components, 1e-8);
  });

  test("into a new model, which takes the names, and refuses other names", async () => {
    const model = await create().merge(await create().fit(named(X)));
    expect(model.featureNames).toEqual(NAMES);
    const other = await create().fit(named(Y, ["a", "b", "c", "d", "z"]));
    await expectError(() => model.merge(other), "ERR_INVALID_INPUT", { mentions: ['"e"', '"z"'] });
  });
});

describe("position is used", () => {
  const vector = (stem, length = 5) => Array.from({ length }, (_, j) => `${stem}_${j}`);
  const madeUp = NAMES.map((_, j) => `column_${j + 1}`);

  test.each([
    ["where the input's names are made up", NAMES, madeUp],
    ["where the model's were", madeUp, NAMES],
    ["for one vector under another name", vector("embedding"), vector("vec")],
  ])("%s", async (_, ours, theirs) => {
    const model = await newPca().fit(named(X, ours));
    expect(await model.transform(named(Y, theirs))).toEqual(await model.transform(Y));
    await model.merge(await newPca().fit(named(Y, theirs)));
    expectClose(model.mean, (await newPca().fit([X, Y])).mean, 1e-12);
  });

  test("for no longer vector, unless the names were given", async () => {
    const longer = named(binaryData(50, 7, 3), vector("v", 7));
    const model = await newPca().fit(named(X, vector("v")));
    await expectError(() => model.transform(longer), "ERR_INVALID_INPUT", { mentions: [7, 5] });
    expect((await newPca({ featureNames: vector("v") }).fit(longer)).nFeaturesIn).toBe(5);
  });

  test("by the command line, for a vector under another name", () => {
    const lines = (key) => toRows(X).map((row) => JSON.stringify({ [key]: { values: row } }));
    for (const key of ["old", "new"]) save(lines(key).join("\n"), `${key}.jsonl`);
    const { succeed } = commandLineIn(folder);
    succeed(["fit", "old.jsonl", "-k", "2", "-o", "vectors.model"]);
    const scores = (file) => succeed(["transform", "vectors.model", file]);
    expect(scores("new.jsonl")).toBe(scores("old.jsonl"));
  });
});

test("files headed age,income and income,age give the mean age", async () => {
  const files = [
    save("age,income\n30,40000\n50,60000\n40,45000", "a.csv"),
    save("income,age\n52000,42\n48000,40\n1,41", "b.csv"),
  ];
  const [model, other] = await Promise.all(files.map((file) => newPca({ nComponents: 1 }).fit(read(file))));
  expect((await model.merge(other)).mean[0]).toBeCloseTo(243 / 6, 12);
});

describe("absent", () => {
  const draw = uniforms(4);
  const gappy = mapCells(binaryData(80, 5, 1), (value) => (draw() < 0.4 ? Number.NaN : value));
  const unsaid = { ...toCsr(gappy, "missing"), absent: undefined };

  describe.each(latentEstimators)("of a $name", ({ create }) => {
    test("serves later matrices that do not say, through a save", async () => {
      const model = await reloaded(await create().fit(toCoo(gappy, "missing")));
      expect(model.absent).toBe("missing");
      expectClose(await model.impute(unsaid), await model.impute(gappy), 1e-6);
      const row = { indices: [1], data: [1] };
      expectClose(model.transformRow(row), model.transformRow([null, 1, null, null, null]), 1e-6);
      const zeros = mapCells(gappy, (value) => value || 0);
      expect(await model.impute({ ...unsaid, absent: "zero" })).toEqual(zeros);
    });

    test("serves a stream's later items, the next batches and a refit", async () => {
      const said = toCsr(gappy, "missing");
      const [model, expected] = [create(), create()];
      await Promise.all([model.fit([said, unsaid]), model.partialFit(unsaid)]);
      expect(stateOf(model)).toEqual(stateOf(await (await expected.fit([said, said])).partialFit(said)));
      expect(stateOf(await model.fit(unsaid))).toEqual(stateOf(await expected.fit(said)));
    });
  });

  test("must be said to a ProbabilisticPCA, and is zero for the others", async () => {
    for (const method of ["fit", "partialFit", "fitTransform"])
      await expectError(() => newProbabilistic()[method](unsaid), "ERR_INVALID_INPUT", {
        mentions: ['absent: "missing"'],
      });
    await expectError(() => newProbabilistic().fit([gappy, unsaid]), "ERR_INVALID_INPUT", {
      mentions: ["absent"],
    });
    expect((await newLogistic({ maxIter: 2 }).fit(unsaid)).absent).toBe("zero");
  });

  describe("in a long table", () => {
    const ratings = toRows(matrixOf(60, 3, (line, j) => [line % 20, line % 7, 1 + (line % 5)][j]));
    const path = save([["user", "item", "rating"], ...ratings].join("\n"), "ratings.csv");
    const triplets = ["user", "item", "rating"];

    test("is set by a reader only when it is told", async () => {
      expect(await readTable(path, { triplets })).not.toHaveProperty("absent");
      const model = await newProbabilistic().fit(await readTable(path, { triplets, absent: "missing" }));
      const filled = await model.impute(await readTable(path, { triplets }));
      expect(Math.min(...filled.data)).toBeGreaterThan(0.5);

      const twice = save(`${readFileSync(path, "utf8")}\n0,0,4`, "twice.csv");
      const table = await readTable(twice, { triplets, onNotice() {} });
      await expectError(() => model.impute(table), "ERR_INVALID_INPUT", { mentions: ["two entries"] });
    });

    test("is asked for by the command line", () => {
      const args = [
        "fit",
        "ratings.csv",
        "--triplets",
        triplets.join(),
        "--model",
        "probabilistic",
        "--json",
      ];
      expect(commandLineIn(folder).run(args)).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/--absent missing .* --absent zero/),
      });
    });
  });

  test("comes from the metadata in which the command line kept it before format 4", async () => {
    const old = readFileSync(join(__dirname, "..", "model-files", "version-2", "probabilistic.safetensors"));
    const model = await load(
      edited(old, ({ fields }) => Object.assign(fields, { metadata: '{"absent":"missing"}' })),
    );
    expect([(await load(old)).absent, model.absent, (await reloaded(model)).absent]).toEqual([
      undefined,
      "missing",
      "missing",
    ]);
  });
});

test.each([{ featureNames: '["a"]' }, { featureNames: "[1,2,3,4,5]" }, { absent: "none" }])(
  "a file with %j is refused",
  async (bad) => {
    const file = await (await newPca().fit(named(X))).toBuffer();
    await expectError(
      () => load(edited(file, ({ fields }) => Object.assign(fields, bad))),
      "ERR_BAD_MODEL_FILE",
    );
  },
);
