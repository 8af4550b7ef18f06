import * as fc from "fast-check";
import { PCA } from "../../lib";
import { toCsr } from "../sparse/support";
import { expectClose, expectError, expectFinite, sum } from "../support/assertions";
import {
  binaryData,
  factorData,
  mapCells,
  matrixOf,
  rowOf,
  sliceRows,
  transpose,
  withMissing,
} from "../support/data";
import { device } from "../support/device";
import {
  estimators,
  latentEstimators,
  linearEstimators,
  newIncremental,
  newLogistic,
  newPca,
  newProbabilistic,
  stateOf,
} from "../support/estimators";
import { gatedSource } from "../support/gate";
import {
  expectNear,
  inWildUnits,
  largest,
  polarFactor,
  reloaded,
  svdOf,
  timesTransposed,
  withSpectrum,
} from "./support";

// Three near ties, so that axes turn from sample to sample.
const variances = [5, 4.9, 4.8, 1, 0.5, 0.3, 0.2];
const [A, B, C, probes] = [200, 200, 120, 9].map((rows, seed) => withSpectrum(variances, rows, seed));
const create = (options = {}) => newPca({ nComponents: 3, ...options });

/** The map from a centred row to the model's own scores, k × d, and the transpose of the map back. */
function mapsOf({ components, explainedVariance, scale }, whiten) {
  const factor = (j, column) => 1 / (whiten ? Math.sqrt(explainedVariance[j]) : 1) / (scale?.[column] ?? 1);
  return {
    forward: mapCells(components, (x, j, column) => x * factor(j, column)),
    back: mapCells(components, (x, j, column) => x / factor(j, column)),
  };
}

function rotatedScores(model, reference, X, whiten = false) {
  const own = mapsOf(model, whiten);
  const rotation = polarFactor(timesTransposed(mapsOf(reference, whiten).forward, own.back));
  const centred = mapCells(X, (x, _, column) => x - reference.mean[column]);
  return timesTransposed(timesTransposed(centred, own.forward), rotation);
}

const expectAligned = async (model, reference, whiten?) =>
  expectNear(await model.transform(probes), rotatedScores(model, reference, probes, whiten), 1e-9);

const rmsGap = (Z, W) => Math.sqrt(sum(Z.data.map((z, i) => (z - W.data[i]) ** 2)) / Z.data.length);

describe("rotate", () => {
  test.each([
    ["PCA", newPca, {}],
    ["PCA, whitened", newPca, { whiten: true }],
    ["PCA, scaled", newPca, { scale: true }],
    ["PCA, scaled and whitened", newPca, { scale: true, whiten: true }],
    ["PCA, uncentred", newPca, { center: false }],
    ["PCA, one component", newPca, { nComponents: 1 }],
    ["PCA, every component", newPca, { nComponents: 7 }],
    ["IncrementalPCA", newIncremental, {}],
    ["IncrementalPCA, whitened", newIncremental, { whiten: true }],
  ])("%s gives the Procrustes scores by every read, and undoes them", async (_, newModel, options) => {
    const [first, second, X] = [A, B, probes].map((rows) => (options.scale ? inWildUnits(rows) : rows));
    const fit = (rows) => newModel({ nComponents: 3, ...options }).fit(rows);
    const [reference, bare, model] = await Promise.all([first, second, second].map(fit));
    expect(await model.alignTo(reference)).toBe(model);
    const expected = rotatedScores(bare, reference, X, options.whiten);
    expectNear(await model.transform(X), expected, 1e-9);
    expectNear(model.transformSync(X), expected, 1e-9);
    expectNear(await model.transform(toCsr(X)), expected, 1e-9);
    expectNear(model.transformRow(rowOf(X, 2)), rowOf(expected, 2), 1e-9);
    expectNear(await model.transform({ ...X, data: Float32Array.from(X.data) }), expected, 1e-5);
    expectNear(
      await model.inverseTransform(expected),
      await bare.inverseTransform(await bare.transform(X)),
      1e-9,
    );
    expect(stateOf(model)).toEqual(stateOf(bare));
    expectClose(
      await model.reconstructionError(X),
      await bare.reconstructionError(X),
      1e-9 * largest(X) ** 2,
    );
    expectNear(
      await model.fitTransform(second),
      rotatedScores(bare, reference, second, options.whiten),
      1e-9,
    );
  });

  test("any shape, size and k gives the Procrustes scores, and the principal angles as its drift", () => {
    const problems = fc.record({
      cols: fc.integer({ min: 1, max: 9 }),
      pick: fc.nat(),
      seed: fc.nat(1e6),
      size: fc.constantFrom(1e-140, 1e-20, 1, 1e20, 1e140),
      whiten: fc.boolean(),
      scale: fc.boolean(),
    });
    const property = fc.asyncProperty(problems, async ({ cols, pick, seed, size, whiten, scale }) => {
      const [first, second] = [0, 1].map((i) =>
        mapCells(factorData(25, cols, seed + i, 3, 1), (x) => x * size),
      );
      const options = { nComponents: 1 + (pick % cols), whiten, scale };
      const [reference, model] = [await newPca(options).fit(first), await newPca(options).fit(second)];
      await model.alignTo(reference);
      expectNear(await model.transform(first), rotatedScores(model, reference, first, whiten), 1e-8);
      if (scale) return;
      const cosines = svdOf(timesTransposed(reference.components, model.components)).singularValues;
      const angles = cosines.map((cosine) => Math.acos(Math.min(cosine, 1)));
      const { largestAngle, meanAngle } = model.drift;
      expectClose([largestAngle, meanAngle], [largest(angles), sum(angles) / angles.length], 1e-7);
    });
    return fc.assert(property, { seed: 3, numRuns: 40 });
  });

  test("a reference at right angles gives a drift of π/2, and scores of the same length", async () => {
    const along = (column) => matrixOf(4, 3, (i, j) => (j === column ? i - 1.5 : 0));
    const model = await create({ nComponents: 1 }).fit(along(0));
    await model.alignTo(await create({ nComponents: 1 }).fit(along(1)));
    expectClose([model.drift.largestAngle], [Math.PI / 2], 1e-9);
    expectClose(model.transformRow([2, 5, 7]).map(Math.abs), [2], 1e-12);
  });

  test("a null component and a constant column leave whitened scores as they were", async () => {
    const X = mapCells(factorData(40, 5, 1, 2, 0), (x, _, column) => (column === 3 ? 7 : x));
    const fit = () => create({ nComponents: 4, whiten: true, scale: true }).fit(X);
    const [reference, model] = [await fit(), await fit()];
    await model.alignTo(reference);
    expectClose(await model.transform(X), await reference.transform(X), 1e-9);
    expectNear(await model.inverseTransform(await model.transform(X)), X, 1e-9);
    expectFinite(Object.values(model.drift));
  });

  test("single precision honours it", async () => {
    const [reference, model] = [await create().fit(A), await create({ precision: "float32" }).fit(B)];
    await model.alignTo(reference);
    expectNear(await model.transform(probes), rotatedScores(model, reference, probes), 1e-5);
  });
});

test("match restores the order and signs of axes, and changes nothing else", async () => {
  const bare = await create().fit(A);
  const [order, signs] = [
    [2, 0, 1],
    [-1, 1, -1],
  ];
  const shuffled = (M) => mapCells(M, (_, row, j) => signs[j] * M.data[row * 3 + order[j]]);
  const tilted = await create().fit(mapCells(A, (x, row, column) => x + 1 + B.data[row * 7 + column] / 500));
  const components = transpose(shuffled(transpose(tilted.components)));
  const reference = PCA.from({ components, mean: tilted.mean, explainedVariance: [3, 2, 1], device });
  const model = await (await create().fit(A)).alignTo(reference, { mode: "match" });
  const expected = shuffled(await bare.transform(probes));
  for (const each of [model, await reloaded(model), await (await reloaded(model)).fit(A)]) {
    expectNear(await each.transform(probes), expected, 1e-13);
    expectNear(
      await each.inverseTransform(expected),
      await bare.inverseTransform(await bare.transform(probes)),
      1e-13,
    );
  }
});

describe.each(estimators)("$name", ({ create, kind }) => {
  const X = kind === "logistic" ? binaryData(120, 7, 1) : A;

  test.each(["rotate", "match"])(
    "aligned to itself by %s, it scores as before and has no drift",
    async (mode) => {
      const model = await create().fit(X);
      const before = await model.transform(X);
      expect(model.drift).toBeUndefined();
      await model.alignTo(model, { mode });
      expectNear(await model.transform(X), before, 1e-12);
      expectClose([model.drift.largestAngle, model.drift.meanAngle], [0, 0], 1e-12);
    },
  );
});

describe.each(linearEstimators)("$name", ({ create }) => {
  test("stays aligned through fit, partialFit, merge and a file, until alignTo(null)", async () => {
    const reference = await create().fit(A);
    const [bare, model] = [create(), await create().alignTo(reference)];
    expect([model.isFitted, model.drift]).toEqual([false, undefined]);
    const other = await create().fit(A);
    for (const update of [
      (m) => m.partialFit(B),
      (m) => m.fit(C),
      (m) => m.partialFitSync(B),
      (m) => m.merge(other),
    ]) {
      await Promise.all([bare, model].map(update));
      expect(stateOf(model)).toEqual(stateOf(bare));
      await expectAligned(model, reference);
    }
    const loaded = await reloaded(model);
    expect(loaded.drift).toEqual(model.drift);
    await expectAligned(await loaded.partialFit(C), reference);
    await expectAligned(await (await reloaded(model, { resumable: false })).fit(B), reference);
    expect(await model.alignTo(null)).toBe(model);
    expect(model.drift).toBeUndefined();
    expectClose(await model.transform(probes), await bare.transform(probes), 0);
    expectClose(await model.fitTransform(B), await bare.fitTransform(B), 0);
  });

  test("that cannot be read yet keeps its reference in a file", async () => {
    const reference = await create().fit(A);
    const model = await (await create().partialFit(sliceRows(B, 0, 1))).alignTo(reference);
    await expectAligned(await (await reloaded(model)).partialFit(C), reference);
  });

  test("merging in an aligned model does not align it", async () => {
    const other = await (await create().fit(B)).alignTo(await create().fit(A));
    expect((await create().merge(other)).drift).toBeUndefined();
  });
});

describe.each(latentEstimators)("$name", ({ create, kind }) => {
  // Swapping the first two factors' strengths swaps the axes.
  const drawn = (strengths, seed) => {
    const rows = withSpectrum([...strengths, ...Array(14).fill(0.3)], 300, seed);
    const centred = mapCells(rows, (x, _, column) => x - (column % 5) + 2 + seed / 10);
    return withMissing(kind === "logistic" ? mapCells(centred, (x) => Number(x > 0)) : centred, 0.1, seed);
  };
  const [first, second] = [drawn([9, 6], 1), drawn([6, 9], 2)];
  const X = sliceRows(first, 0, 30);
  const centred = (Z) => mapCells(Z, (z, _, j) => z - Z.data[j]);

  test("turns its scores and posterior towards the reference's, and nothing else", async () => {
    const [reference, bare, model] = await Promise.all(
      [first, second, second].map((rows) => create().fit(rows)),
    );
    await model.alignTo(reference);
    const [wanted, own, turned] = await Promise.all(
      [reference, bare, model].map((each) => each.posterior(X)),
    );
    expect(rmsGap(turned.means, wanted.means)).toBeLessThan(rmsGap(own.means, wanted.means) / 3);

    const rotation = polarFactor(
      timesTransposed(transpose(centred(turned.means)), transpose(centred(own.means))),
    );
    expectNear(centred(turned.means), timesTransposed(centred(own.means), rotation), 1e-9);
    for (let row = 0; row < X.rows; row++) {
      const half = timesTransposed(rotation, { data: rowOf(own.covariances, row), rows: 2, cols: 2 });
      expectNear(rowOf(turned.covariances, row), timesTransposed(half, rotation).data, 1e-9);
    }
    expectNear(await model.transform(X), turned.means, 1e-9);
    expectNear(model.transformRow(rowOf(X, 3)), rowOf(turned.means, 3), 1e-4);
    expectNear(await model.transform(toCsr(X, "missing")), turned.means, 1e-6);
    expectNear(await model.inverseTransform(turned.means), await bare.inverseTransform(own.means), 1e-9);
    for (const read of ["impute", "scoreSamples", ...(kind === "logistic" ? ["predictProba"] : [])]) {
      expectNear(await model[read](X), await bare[read](X), 1e-12, read);
    }
    expect(stateOf(model)).toEqual(stateOf(bare));

    const loaded = await reloaded(model);
    expectClose(await loaded.transform(X), await model.transform(X), 0);
    expectNear(await loaded.fitTransform(second), await model.transform(second), 1e-9);
    await loaded.partialFit(second);
    expect(rmsGap(await loaded.transform(X), wanted.means)).toBeLessThan(rmsGap(own.means, wanted.means) / 3);
  });
});

describe("the reference", () => {
  test("may be of another real-valued kind, or imported", async () => {
    const [first, second] = [1, 2].map((seed) =>
      withSpectrum([9, 8.9, 8.8, 0.01, 0.01, 0.01, 0.01], 300, seed),
    );
    const kinds = [newPca, newIncremental, newProbabilistic].map((make) => () => make({ nComponents: 3 }));
    const references = await Promise.all(kinds.map((make) => make().fit(first)));
    const { components, mean, explainedVariance } = references[0];
    for (const reference of [...references, PCA.from({ components, mean, explainedVariance })]) {
      for (const make of kinds) {
        const model = await (await make().fit(second)).alignTo(reference);
        expectClose(await model.transform(first), await reference.transform(first), 0.05);
      }
    }
  });

  test("that is itself aligned lends the coordinates that it scores in", async () => {
    const reference = await (await create().fit(B)).alignTo(await create().fit(A));
    const model = await (await create().fit(B)).alignTo(reference);
    expectNear(await model.transform(probes), await reference.transform(probes), 1e-9);
  });

  test("is taken after the updates called before, and before those called after", async () => {
    const [reference, model] = [create(), create()];
    await Promise.all([
      reference.fit(A),
      model.fit(C),
      model.alignTo(reference),
      reference.fit(C),
      model.fit(B),
    ]);
    reference.dispose();
    await expectAligned(await model.partialFit(C), await create().fit(A));
  });

  test("may be the model itself, between updates that are not awaited", async () => {
    const model = create();
    await Promise.all([model.fit(A), model.alignTo(model), model.fit(B)]);
    await expectAligned(model, await create().fit(A));
  });

  test("may be aligning to this model at the same time", async () => {
    const [one, two] = [create(), create()];
    await Promise.all([one.fit(A), two.fit(B), one.alignTo(two), two.alignTo(one)]);
    await expectAligned(one, await create().fit(B));
    await expectAligned(two, await create().fit(B));
  });

  test.each([
    ["a share", () => newPca({ nComponents: 0.3 })],
    ["mle", () => newPca({ nComponents: "mle" })],
    ["auto", () => newProbabilistic({ maxIter: 20 })],
  ])("fixes the k that %s would choose, until it is let go", async (_, make) => {
    const X = withSpectrum([30, 1, 1, 1, 1, 1, 1], 200, 5);
    const model = await make().alignTo(await create().fit(A));
    expect((await model.fit(X)).nComponents).toBe(3);
    expect((await (await reloaded(model)).partialFit(X)).nComponents).toBe(3);
    await model.alignTo(null);
    expect((await model.fit(X)).nComponents).toBe(1);
  });
});

describe("nothing changes", () => {
  const featureNames = [..."abcdefg"];
  async function expectRefusal(action, code) {
    const model = await (await create({ featureNames }).fit(B)).alignTo(
      await create({ featureNames }).fit(A),
    );
    const before = [await model.transform(probes), model.drift];
    await expectError(() => action(model), code);
    expect([await model.transform(probes), model.drift]).toEqual(before);
  }

  test.each([
    ["another d", () => create().fit(factorData(20, 6, 1))],
    ["another k", () => create({ featureNames, nComponents: 2 }).fit(A)],
    ["no centring", () => create({ featureNames, center: false }).fit(A)],
    ["scale", () => create({ featureNames, scale: true }).fit(A)],
    ["other featureNames", () => create({ featureNames: [..."gfedcba"] }).fit(A)],
    ["logits", () => newLogistic({ featureNames, nComponents: 3, maxIter: 2 }).fit(binaryData(30, 7, 1))],
    ["no estimator behind it", () => ({ components: A })],
    ["no value", () => undefined],
  ])("if the reference has %s", (_, make) =>
    expectRefusal(async (model) => model.alignTo(await make()), "ERR_INVALID_INPUT"),
  );

  test("if the reference is unfitted or disposed", async () => {
    await expectRefusal((model) => model.alignTo(create({ featureNames })), "ERR_NOT_FITTED");
    const gone = await create({ featureNames }).fit(A);
    gone.dispose();
    await expectRefusal((model) => model.alignTo(gone), "ERR_DISPOSED");
  });

  test.each([{ mode: "flip" }, { mod: "match" }, "match"])("under the options %j", (options) =>
    expectRefusal((model) => model.alignTo(model, options), "ERR_INVALID_OPTION"),
  );

  test("if a later fit has another d, or the first fit cannot give the reference's k", async () => {
    const reference = await create().fit(A);
    const model = await (await create().fit(B)).alignTo(reference);
    await expectError(() => model.fit(factorData(20, 6, 1)), "ERR_INVALID_INPUT", { mentions: [6, 7] });
    await expectAligned(model, reference);
    await expectError(
      async () => (await create({ nComponents: 2 }).alignTo(reference)).fit(B),
      "ERR_INVALID_INPUT",
    );
  });

  test("if it is aborted while it waits its turn", async () => {
    const [model, gate, controller] = [create(), gatedSource([B], []), new AbortController()];
    const fit = model.fit(gate.source);
    const aligning = model.alignTo(await create().fit(A), {}, { signal: controller.signal });
    await gate.reached;
    controller.abort("stop");
    await expect(aligning).rejects.toBe("stop");
    gate.open();
    expect((await fit).drift).toBeUndefined();
  });
});

test("truncate of an aligned model is aligned to the reference's first coordinates", async () => {
  const model = await (await create().fit(B)).alignTo(await create().fit(A));
  const [short, reference] = [model.truncate(2), await create({ nComponents: 2 }).fit(A)];
  await expectAligned(short, reference);
  await expectAligned(await short.partialFit(C), reference);
});

test("an IncrementalPCA that has kept all components cannot be held to a reference's fewer", async () => {
  const reference = await newPca({ nComponents: 1 }).fit([
    [1, 2],
    [3, 1],
    [0, 7],
  ]);
  await expectError(
    () =>
      newIncremental()
        .partialFitSync([[1, 2]])
        .alignTo(reference),
    "ERR_INVALID_INPUT",
    {
      mentions: ["components"],
    },
  );
});

test("an aligned IncrementalPCA that keeps every component can be merged with another", async () => {
  const model = await newIncremental({ nComponents: undefined }).fit(A);
  await model.alignTo(model);
  await model.merge(await newIncremental({ nComponents: undefined }).fit(B));
  expect(model.nSamplesSeen).toBe(A.rows + B.rows);
});
