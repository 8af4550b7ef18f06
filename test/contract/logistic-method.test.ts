// LogisticPCA's `method`, and its automatic number of components.
import { LogisticPCA } from "../../lib";
import { expectClose, expectError, expectShape } from "../support/assertions";
import { batchesOf, binaryData, noise, rareOnes } from "../support/data";
import { device } from "../support/device";
import { newLogistic, stateOf } from "../support/estimators";

const balanced = binaryData(300, 12, 1);
const rare = rareOnes(400, 12, -4.5);
const init = { W: noise(12, 2, 1), b: new Float64Array(12) };

test.each([
  ["balanced cells", {}, balanced, "bayes"],
  ["rare ones", {}, rare, "bayes"],
  ["rare ones and a ridge", { ridge: 0.01 }, rare, "tipping"],
  ["rare ones and a given start", { init }, rare, "tipping"],
  ["rare ones and a random start", { init: "random" }, rare, "bayes"],
  ["automatic components", { nComponents: "auto" }, balanced, "bayes"],
])("with %s, auto is the method that it names", async (_, options, X, method) => {
  const create = (more) => newLogistic({ maxIter: 5, ...options, ...more });
  const model = await create().fit(X);
  expect(model.method).toBe(method);
  expect(stateOf(model)).toEqual(stateOf(await create({ method }).fit(X)));
  expect((await create().fit(() => batchesOf(X, 70))).method).toBe(method);
  expect((await create().partialFit(X)).method).toBe(method);
});

test("there is no method before a fit", () => expectError(() => newLogistic().method, "ERR_NOT_FITTED"));

test.each([
  [{ method: "bayes", ridge: 0.01 }, ["ridge", "bayes"]],
  [{ nComponents: "auto", ridge: 1 }, ["ridge", "nComponents"]],
  [{ nComponents: "auto", method: "tipping" }, ["nComponents", "tipping"]],
  [{ nComponents: "auto", init }, ["nComponents", "init"]],
  [{ maxComponents: 5 }, ["maxComponents", "auto"]],
  [{ nComponents: "auto", maxComponents: 0 }, ["maxComponents"]],
])("conflict %# is refused at once", (options, mentions) =>
  expectError(() => newLogistic(options), "ERR_INVALID_OPTION", { mentions }),
);

test.each(["float64", "float32"])(
  "in %s, auto finds three factors, or keeps maxComponents",
  async (precision) => {
    const X = binaryData(1500, 16, 4);
    const model = await newLogistic({ nComponents: "auto", maxComponents: 6, precision }).fit(X);
    expectShape(await model.transform(X), 1500, 3);
    expect((await newLogistic({ nComponents: "auto", maxComponents: 2, precision }).fit(X)).nComponents).toBe(
      2,
    );
  },
);

test("under bayes, a component that the data does not support is a row of zeros", async () => {
  const model = await newLogistic({ method: "bayes", nComponents: 8 }).fit(balanced);
  expectShape(model.components, 8, 12);
  expectClose(model.components.data.subarray(-12), Array(12).fill(0), 0);
  expect(model.transformRow(balanced.data.subarray(0, 12))[7]).toBe(0);
});

test("selectComponents takes a method, and refuses what the constructor does", async () => {
  const select = (options) =>
    LogisticPCA.selectComponents(balanced, { candidates: [2], maxIter: 5, device, ...options });
  const [auto, tipping, bayes] = await Promise.all(
    ["auto", "tipping", "bayes"].map((method) => select({ method })),
  );
  expect(auto).toEqual(bayes);
  expect(bayes.scores[0].logLoss).not.toBe(tipping.scores[0].logLoss);
  expectClose([bayes.scores[0].logLoss], [tipping.scores[0].logLoss], 0.05);
  await expectError(() => select({ method: "bayes", ridge: 1 }), "ERR_INVALID_OPTION", {
    mentions: ["ridge"],
  });
});
