import { batchesOf } from "../support/data";
import { fitScenario, newIncremental } from "../support/estimators";
import { dataNamed, incremental, incrementalScenarios, titled } from "../support/scenarios";
import { expectAttributes, expectProjections, SINGLE } from "../support/spectrum";

describe.each(["auto", "svd"])("IncrementalPCA with solver %s equals scikit-learn", (solver) => {
  test.each(titled(incrementalScenarios))("%s", async (_, scenario) => {
    const model = await fitScenario(scenario, { solver });
    expectAttributes(model, scenario);
    await expectProjections(model, scenario);
  });
});

test("one partialFitSync call per batch equals scikit-learn", () => {
  const scenario = incremental("digits", { nComponents: 10 }, [50, 1, 300, 7, 64]);
  const model = newIncremental(scenario.options);
  for (const batch of batchesOf(dataNamed(scenario.data), ...scenario.batches)) model.partialFitSync(batch);
  expectAttributes(model, scenario);
});

test("a streamed fit cuts the same batches as scikit-learn, the tail too", async () => {
  const scenario = incremental("tall", { nComponents: 4, batchSize: 50 });
  expectAttributes(await newIncremental(scenario.options).fit(batchesOf(dataNamed("tall"), 7, 93)), scenario);
});

test.each(
  titled([
    incremental("digits", { nComponents: 8 }),
    incremental("wine", { nComponents: 7, batchSize: 30, whiten: true }),
    incremental("long, 100 columns", { nComponents: 4, batchSize: 150 }),
    incremental("long, 300 columns", { nComponents: 10, batchSize: 120 }),
  ]),
)("precision float32 stays within single-precision error on %s", async (_, scenario) => {
  const model = await fitScenario(scenario, { precision: "float32" });
  expectAttributes(model, scenario, SINGLE);
  await expectProjections(model, scenario, SINGLE);
});
