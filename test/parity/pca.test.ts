import { pca, pcaSync } from "../../lib";
import { expectClose, expectOrthonormal, expectRelative } from "../support/assertions";
import { batchesOf, streamOf, transpose } from "../support/data";
import { device } from "../support/device";
import { fitScenario, newPca, stateOf } from "../support/estimators";
import { dataNamed, svd, svdScenarios, titled } from "../support/scenarios";
import { expectAttributes, expectProjections, fixtureOf, SINGLE } from "../support/spectrum";

describe.each(["auto", "covariance", "gram", "svd"])("PCA with solver %s equals a full SVD", (solver) => {
  // An n × n matrix of the longer sets would only make the suite slow.
  const scenarios = svdScenarios.filter(({ data }) => solver !== "gram" || dataNamed(data).rows < 600);
  test.each(titled(scenarios))("%s", async (_, scenario) => {
    const model = await fitScenario(scenario, { solver });
    expectAttributes(model, scenario);
    await expectProjections(model, scenario);
  });
});

describe("PCA in pieces equals a full SVD", () => {
  test.each(titled(svdScenarios))("%s", async (_, scenario) => {
    const batches = batchesOf(dataNamed(scenario.data), 30, 1, 401);
    expectAttributes(await newPca(scenario.options).fit(streamOf(batches)), scenario);
    const resumed = await newPca(scenario.options).fit(batches[0]);
    expectAttributes(await resumed.partialFit(batches.slice(1).reverse()), scenario);
  });
});

test.each(
  titled([
    svd("digits", { nComponents: 8 }),
    svd("wine", { scale: true }),
    svd("breast cancer", { nComponents: 5, whiten: true }),
    svd("wide", { nComponents: 6, whiten: true }),
  ]),
)("precision float32 stays within single-precision error on %s", async (_, scenario) => {
  const model = await fitScenario(scenario, { precision: "float32" });
  expectAttributes(model, scenario, SINGLE);
  await expectProjections(model, scenario, SINGLE);
});

describe("solver randomized", () => {
  const digits = svd("digits", { nComponents: 8 });

  test.each(
    titled([svd("long, 100 columns", { nComponents: 12 }), svd("wide", { nComponents: 6, whiten: true })]),
  )("finds factors that stand clear of the noise in %s", async (_, scenario) => {
    expectAttributes(await fitScenario(scenario, { solver: "randomized" }), scenario, SINGLE);
  });

  test("comes within 0.1% on the slowly falling spectrum of the digits", async () => {
    const model = await fitScenario(digits, { solver: "randomized" });
    expectRelative(model.singularValues, fixtureOf(digits).singularValues, 1e-3);
    expectRelative(model.explainedVarianceRatio, fixtureOf(digits).explainedVarianceRatio, 2e-3);
    expectOrthonormal(model.components);
  });

  test("depends on the seed and nothing else", async () => {
    const fitWith = async (seed) => stateOf(await fitScenario(digits, { solver: "randomized", seed }));
    const first = await fitWith(1);
    expect(await fitWith(1)).toEqual(first);
    expect(await fitWith(2)).not.toEqual(first);
  });
});

describe.each([
  ["pca", pca],
  ["pcaSync", pcaSync],
])("%s gives axes as columns, and eigenvalues", (_, decompose) => {
  test.each([
    ["every component by default", svd("wine"), {}],
    ["nComponents of them", svd("digits", { nComponents: 8 }), { nComponents: 8 }],
    ["without centring", svd("wine", { nComponents: 4, center: false }), { nComponents: 4, zeroMean: false }],
  ])("%s", async (_, scenario, options) => {
    const X = dataNamed(scenario.data);
    const { components, explainedVariance } = fixtureOf(scenario);
    const { W, mu } = await decompose(X, { ...options, device });
    expectClose(W, transpose({ data: components, rows: explainedVariance.length, cols: X.cols }), 1e-7);
    expectRelative(mu, explainedVariance, 2e-9);
  });
});
