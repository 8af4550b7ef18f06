// What becomes of a LogisticPCA's method in its file.
import { load } from "../../lib";
import { binaryData, rareOnes, sliceRows } from "../support/data";
import { newLogistic, stateOf } from "../support/estimators";
import { takeApart } from "./support";

const balanced = binaryData(200, 12, 1);
const rare = rareOnes(600, 12, -4.5);
const create = (options) => newLogistic({ maxIter: 8, ...options });
const optionsOf = async (model) => JSON.parse(takeApart(await model.toBuffer()).fields.options);

test.each([
  ["balanced", balanced, rare],
  ["rare", rare, balanced],
])(
  "a default model of %s ones reloads with its own options, and its next fit chooses again",
  async (_, first, next) => {
    const model = await create().fit(first);
    const loaded = await load(await model.toBuffer());
    const options = await optionsOf(loaded);
    expect([options.method, options.ridge, loaded.method]).toEqual(["auto", undefined, model.method]);
    expect(stateOf(await loaded.partialFit(next))).toEqual(stateOf(await model.partialFit(next)));
    const fresh = await create().fit(next);
    await loaded.fit(next);
    expect([loaded.method, stateOf(loaded)]).toEqual([fresh.method, stateOf(fresh)]);
  },
);

test.each([{ method: "tipping" }, { ridge: 0.01 }])("a fit under %j stays Tipping's", async (given) => {
  const loaded = await load(await (await create(given).fit(balanced)).toBuffer());
  expect(await optionsOf(loaded)).toMatchObject(given);
  expect((await loaded.partialFit(rare)).method).toBe("tipping");
  expect((await loaded.fit(rare)).method).toBe("tipping");
});

test.each([
  [{}, 1, "bayes"],
  [{}, 10, "bayes"],
  [{ method: "tipping" }, 10, "tipping"],
  [{ method: "bayes" }, 1, "bayes"],
  [{ nComponents: "auto" }, 1, "bayes"],
])(
  "a stream under %j, saved after %d rows, goes on by %s when ones turn rare",
  async (options, rows, method) => {
    const model = await create(options).partialFit(sliceRows(balanced, 0, rows));
    const loaded = await load(await model.toBuffer({ rows: true }));
    expect(stateOf(await loaded.partialFit(rare))).toEqual(stateOf(await model.partialFit(rare)));
    expect(loaded.method).toBe(method);
  },
);
