// What alignment, normalize, halfLife and "mle" do to a file.
import fc from "fast-check";
import { load, PcaError } from "../../lib";
import { expectClose, expectError } from "../support/assertions";
import { binaryData, factorData, sliceRows } from "../support/data";
import { device } from "../support/device";
import { estimators, linearEstimators, newPca, stateOf } from "../support/estimators";
import { edited, takeApart } from "./support";

const tableFor = (kind, seed) => (kind === "logistic" ? binaryData(60, 7, seed) : factorData(60, 7, seed, 3));
const X = tableFor("pca", 1);
const refused = (file, ...mentions) => expectError(() => load(file), "ERR_BAD_MODEL_FILE", { mentions });

const aligned = async (create, kind, mode?) =>
  (await create().fit(tableFor(kind, 1))).alignTo(await create().fit(tableFor(kind, 2)), { mode });

/** Each entry makes a fitted model with one of these features, and an estimator like it without. */
const models = [
  ...estimators.flatMap(({ name, create, kind }) =>
    ["rotate", "match"].map((mode) => [
      `${name} aligned by ${mode}`,
      () => aligned(create, kind, mode),
      create,
    ]),
  ),
  ...linearEstimators.flatMap(({ name, create }) =>
    [{ normalize: true }, { halfLife: 20 }].map((options) => [
      `${name} with ${Object.keys(options)}`,
      () => create(options).fit(X),
      create,
    ]),
  ),
  ["PCA with mle", () => newPca({ nComponents: "mle" }).fit(X), newPca],
];

describe.each(models)("%s", (_, make, createPlain) => {
  let [model, file] = [];
  beforeAll(async () => {
    model = await make();
    file = await model.toBuffer();
  });

  test("comes back with the same bits", async () => {
    const rows = tableFor(model.kind, 3);
    for (const resumable of [true, false]) {
      const saved = await model.toBuffer({ resumable });
      const loaded = await load(saved, { device });
      expect([loaded.drift, stateOf(loaded)]).toEqual([model.drift, stateOf(model)]);
      expectClose(await loaded.transform(rows), await model.transform(rows), 0);
      expect(takeApart(await loaded.toBuffer({ resumable })).tensors).toEqual(takeApart(saved).tensors);
    }
  });

  test("is refused if a tensor of its own is missing, misshapen, short or not a number", async () => {
    const plain = takeApart(await (await createPlain().fit(tableFor(model.kind, 1))).toBuffer()).tensors;
    const own = Object.keys(takeApart(file).tensors).filter((name) => !(name in plain));
    if (model.drift) expect(own).not.toEqual([]);
    for (const name of own) {
      const withEdit = (edit) => edited(file, ({ tensors }) => edit(tensors[name], tensors));
      await refused(
        withEdit(({ values }) => values.fill(Number.NaN)),
        name,
      );
      await refused(withEdit(({ shape }) => shape.unshift(1)));
      await refused(withEdit((_, tensors) => delete tensors[name]));
      if (takeApart(file).tensors[name].shape.length === 0) continue;
      await refused(withEdit(({ shape, values }) => values.splice(0, values.length / shape[0]--)));
    }
  });
});

test("such a file from another writer gives a coded error or finite scores, whatever it holds", async () => {
  const files = await Promise.all(models.map(async ([, make]) => (await make()).toBuffer()));
  const value = fc.constantFrom(0, -1, 1, 0.5, 1e300, 1e-300);
  const seen = new Set();
  const attempt = (promise) =>
    promise.catch((error) => {
      if (!(error instanceof PcaError)) throw error;
      seen.add(error.code);
    });
  const property = fc.asyncProperty(fc.constantFrom(...files), fc.nat(), value, async (file, pick, x) => {
    const altered = edited(file, ({ tensors }) =>
      Object.values(tensors)
        .at(pick % Object.keys(tensors).length)
        .values.fill(x),
    );
    const model = await attempt(load(altered));
    if (!model) return;
    seen.add("loaded");
    const rows = sliceRows(tableFor(model.kind, 1), 0, 10);
    expect((await attempt(model.transform(rows)))?.data.some(Number.isNaN)).toBeFalsy();
    for (const method of ["diagnose", "partialFit", "transform"])
      if (model[method]) await attempt(model[method](rows));
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
  expect([...seen]).toEqual(expect.arrayContaining(["loaded", "ERR_BAD_MODEL_FILE"]));
});

test.each(estimators)(
  "$name keeps nothing of its reference after alignTo(null)",
  async ({ create, kind }) => {
    const model = await (await aligned(create, kind)).alignTo(null);
    expect(takeApart(await model.toBuffer())).toEqual(
      takeApart(await (await create().fit(tableFor(kind, 1))).toBuffer()),
    );
  },
);

describe.each(linearEstimators)("$name", ({ create }) => {
  test("keeps its q limit without its state, and refuses moments that make no sense", async () => {
    const model = await create().fit(X);
    const file = await model.toBuffer({ resumable: false });
    expect((await (await load(file)).diagnose(X)).qLimit).toBeCloseTo((await model.diagnose(X)).qLimit, 10);
    for (const values of [[1], [9, -1, 1, 1], [0, 1, 1, 1], [9, Infinity, 1, 1]]) {
      const residualMoments = { shape: [values.length], values };
      await refused(
        edited(file, ({ tensors }) => Object.assign(tensors, { residualMoments })),
        "residualMoments",
      );
    }
    const without = await load(edited(file, ({ tensors }) => delete tensors.residualMoments));
    expect((await without.diagnose(X)).qLimit).toBeGreaterThan(5 * model.noiseVariance);
  });
});
