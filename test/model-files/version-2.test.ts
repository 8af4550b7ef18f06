// Users hold files like these, so they are never made again: a new format adds a folder beside this one.
// Each holds the first rows of the votes, or of the wine data with gaps. Its metadata says how many, and what
// the first row scored when it was saved.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "../../lib";
import { loadDataset } from "../../scripts/datasets";
import { expectClose, sum } from "../support/assertions";
import { rowOf, sliceRows, withMissing } from "../support/data";
import { device } from "../support/device";
import { newLogistic, newProbabilistic, stateOf } from "../support/estimators";
import { edited, takeApart } from "./support";

const { matrix, featureNames } = loadDataset("wine");
const data = { probabilistic: withMissing(matrix, 0.1, 1), logistic: loadDataset("votes").matrix };
const pathOf = (name) => join(__dirname, "version-2", `${name}.safetensors`);
const open = (name) => load(pathOf(name), { device });

test.each([
  ["probabilistic", "probabilistic", "0202485f8759"],
  ["probabilistic-warming", "probabilistic", "e730a6573cae"],
  ["bayes", "logistic", "ece54b79ec9e"],
  ["bayes-warming", "logistic", "9939b82de2ec"],
])("%s loads with the attributes that it holds, and scores as it did", async (name, kind, checksum) => {
  const { fields, tensors } = takeApart(readFileSync(pathOf(name)));
  expect([fields.version, fields.sha256.slice(0, 12)]).toEqual(["2", checksum]);
  const model = await open(name);
  expect([model.kind, model.nSamplesSeen]).toEqual([kind, model.metadata.rows]);
  expect(model.method).toBe(kind === "logistic" ? "bayes" : undefined);
  for (const [attribute, values] of Object.entries(stateOf(model))) {
    expect([values].flat()).toEqual(tensors[attribute].values);
  }
  expectClose(model.transformRow(rowOf(data[kind], 0)), model.metadata.scores, 1e-5);
});

test.each([
  ["probabilistic", "fit", newProbabilistic, { nComponents: 3, scale: true, noise: "column" }],
  ["probabilistic-warming", "partialFit", newProbabilistic, { maxComponents: 2, scale: true }],
  ["probabilistic-unready", "partialFit", newProbabilistic, { nComponents: 2, scale: true }],
  ["bayes", "fit", newLogistic, { method: "bayes", nComponents: 4 }],
  ["bayes-warming", "partialFit", newLogistic, { nComponents: "auto", maxComponents: 2 }],
])("%s goes on as a model fitted today", async (name, method, create, options) => {
  const model = await open(name);
  const [X, { rows }] = [data[model.kind], model.metadata];
  const today = await create(options)[method](sliceRows(X, 0, rows));
  for (const each of [model, today]) await each.partialFit(sliceRows(X, rows));
  expect(model.nSamplesSeen).toBe(X.rows);
  // These fits stop at a tolerance, and may keep a weak component or not, so they are compared by how well they fit.
  const [loaded, fresh] = await Promise.all(
    [model, today].map(async (each) => sum(await each.scoreSamples(X))),
  );
  expect(Math.abs(loaded / fresh - 1)).toBeLessThan(0.01);
});

test("probabilistic keeps its featureNames", async () => {
  expect((await open("probabilistic")).featureNames).toEqual(featureNames);
});

test('"auto" keeps the limit that it had in that release', async () => {
  const file = readFileSync(join(__dirname, "version-2", "probabilistic-warming.safetensors"));
  const automatic = edited(file, ({ fields }) => {
    fields.options = JSON.stringify({
      ...JSON.parse(fields.options),
      nComponents: "auto",
      maxComponents: undefined,
    });
  });
  expect((await load(automatic, { device })).options).toMatchObject({
    nComponents: "auto",
    maxComponents: 32,
  });
});
