import { expectClose, expectRelative } from "../support/assertions";
import { batchesOf, factorData, mapCells, noise } from "../support/data";
import { exactRoutes, fitScenario, newIncremental, newPca } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { caseScenarios, dataNamed } from "../support/scenarios";
import { expectSpectrum, fixtureOf, SINGLE } from "../support/spectrum";

/** Unit noise on an offset, rounded to `Type`, and the PCA of those rounded values less the offset. */
function offsetNoise(Type, offset) {
  const shifted = mapCells(noise(150, 6, 1), (value) => value + offset);
  const X = { ...shifted, data: Type.from(shifted.data) };
  return { X, expected: jacobiPca(mapCells(X, (value) => value - offset)) };
}

describe.each(exactRoutes)("$name", ({ create }) => {
  test.each([
    [1e9, Float64Array],
    [1e4, Float32Array],
  ])("unit noise on an offset of %d in a %p equals the SVD without the offset", async (offset, Type) => {
    const { X, expected } = offsetNoise(Type, offset);
    const model = await create().fit(X);
    expectSpectrum(model, expected);
    expectRelative(
      model.mean,
      expected.mean.map((value) => value + offset),
      1e-15,
      "mean",
    );
  });

  test("precision float32 centres before it rounds", async () => {
    const { X, expected } = offsetNoise(Float64Array, 1e9);
    expectSpectrum(await create({ precision: "float32" }).fit(X), expected, SINGLE);
  });

  test.each([1e160, 1e-160])(
    "values near %d: right components, singular values, ratios and whitened scores",
    async (size) => {
      const base = factorData(70, 5, 2);
      const X = mapCells(base, (value) => value * size);
      const expected = jacobiPca(base);
      const model = await create({ whiten: true }).fit(X);
      expectSpectrum(model, {
        ...expected,
        singularValues: expected.singularValues.map((value) => value * size),
      });
      expectClose(
        await model.transform(X),
        await create({ whiten: true }).fitTransform(base),
        1e-9,
        "scores",
      );
    },
  );

  test("a small column is signal, not rounding noise, to whiten", async () => {
    const X = mapCells(noise(80, 2, 3), (value, _, column) => value * (column === 0 ? 1e6 : 1e-6));
    const scores = await create({ whiten: true }).fitTransform(X);
    expectRelative(jacobiPca(scores).explainedVariance, [1, 1], 1e-3);
  });
});

test.each([
  ["PCA", newPca],
  ["IncrementalPCA", newIncremental],
])("%s keeps an offset of 1e9 out of its answer between partialFit calls", async (_, create) => {
  const { X, expected } = offsetNoise(Float64Array, 1e9);
  const model = create();
  for (const batch of batchesOf(X, 10, 3)) await model.partialFit(batch);
  expectSpectrum(model, expected);
});

describe("column scales from 1e-6 to 1e6: small singular values are as good as an SVD's", () => {
  const { risingScales, fallingScales, risingScalesAtOnce, fallingScalesAtOnce } = caseScenarios;
  const routes = [
    ...[risingScales, fallingScales].flatMap((scenario) =>
      ["auto", "svd"].map((solver) => ({ ...scenario, solver })),
    ),
    ...[risingScalesAtOnce, fallingScalesAtOnce].flatMap((scenario) =>
      ["auto", "covariance", "gram", "svd"].map((solver) => ({ ...scenario, solver })),
    ),
  ];

  test.each(routes)("$data, $method, solver $solver", async (scenario) => {
    const truth = jacobiPca(dataNamed(scenario.data)).singularValues;
    const peerError = Math.max(
      ...fixtureOf(scenario).singularValues.map((value, j) => Math.abs(value / truth[j] - 1)),
    );
    const model = await fitScenario(scenario, { solver: scenario.solver });
    expectRelative(model.singularValues, truth, Math.max(1e-9, 10 * peerError));
  });
});
