// Users hold files like these, so they are never made again: a new format adds a folder beside this one.
// Each one's metadata has a row, with the scores, codes and limits that the model gave when it was saved.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "../../lib";
import { expectClose } from "../support/assertions";
import { device } from "../support/device";
import { stateOf } from "../support/estimators";
import { takeApart } from "./support";

const pathOf = (name) => join(__dirname, "version-4", `${name}.safetensors`);

test.each([
  ["pca-aligned", "6a4edeada240"],
  ["pca-uncentred", "b6833918224d"],
  ["pca-varimax", "20910b6610f6"],
  ["incremental-whitened", "03fcee5771fe"],
  ["probabilistic-categories", "cccfb9a06daf"],
  ["probabilistic-warming", "90cb8776a776"],
  ["logistic-bayes", "ff50a5aba948"],
])("%s loads with the attributes that it holds, and answers as it did", async (name, checksum) => {
  const { fields, tensors } = takeApart(readFileSync(pathOf(name)));
  expect([fields.version, fields.sha256.slice(0, 12)]).toEqual(["4", checksum]);
  const model = await load(pathOf(name), { device });
  const { row, scores, limits, ...codes } = model.metadata;
  for (const [attribute, values] of Object.entries(stateOf(model)))
    expect([values].flat()).toEqual(tensors[attribute].values);
  expectClose(model.transformRow(row), scores, model.kind === "logistic" ? 1e-5 : 1e-9);
  for (const [kind, expected] of Object.entries(codes))
    expect([...model.transformRow(row, { codes: kind })]).toEqual(expected);
  if (limits) {
    const { t2Limit, qLimit } = await model.diagnose([row]);
    expectClose([t2Limit, qLimit], limits, 1e-9);
  }
  if (name !== "pca-uncentred")
    expect((await model.partialFit([row, row])).nSamplesSeen).toBe(tensors.nSamplesSeen.values[0] + 2);
});

test("its categories are remembered", async () => {
  const model = await load(pathOf("probabilistic-categories"), { device });
  expect(model.categories.sex).toEqual(["female", "male"]);
});
