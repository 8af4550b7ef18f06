// Users hold files like these, so they are never made again: a new format adds a folder beside this one.
// Each holds the first rows of one generated table, and may be aligned to a model of another. Its metadata says
// how many rows, and what the first row's scores and the drift were when it was saved.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "../../lib";
import { expectClose, expectError } from "../support/assertions";
import { binaryData, factorData, rowOf, sliceRows } from "../support/data";
import { device } from "../support/device";
import { newIncremental, newLogistic, newPca, newProbabilistic, stateOf } from "../support/estimators";
import { edited, takeApart } from "./support";

const tableOf = ({ kind }, seed) =>
  kind === "logistic" ? binaryData(80, 5, seed) : factorData(80, 5, seed, 2);
const pathOf = (name) => join(__dirname, "version-3", `${name}.safetensors`);
const open = (name) => load(pathOf(name), { device });

test.each([
  ["pca-rotated", "4cf74d72c7e9"],
  ["pca-forgetting", "a5c34eec49bf"],
  ["incremental-matched", "8a969cb491cc"],
  ["probabilistic-rotated", "9593f70b4802"],
  ["logistic-rotated", "3cc0d4c453fd"],
])("%s loads with the attributes that it holds, and scores as it did", async (name, checksum) => {
  const { fields, tensors } = takeApart(readFileSync(pathOf(name)));
  expect([fields.version, fields.sha256.slice(0, 12)]).toEqual(["3", checksum]);
  const model = await open(name);
  const { rows, scores, drift } = model.metadata;
  expect([model.kind, model.nSamplesSeen]).toEqual([name.split("-")[0], rows]);
  for (const [attribute, values] of Object.entries(stateOf(model))) {
    expect([values].flat()).toEqual(tensors[attribute].values);
  }
  expectClose(
    model.transformRow(rowOf(tableOf(model, 1), 0)),
    scores,
    model.kind === "logistic" ? 1e-5 : 1e-9,
  );
  expectClose(Object.values(model.drift ?? {}), Object.values(drift ?? {}), 1e-9);
});

// The iterative fits stop at a tolerance.
test.each([
  ["pca-rotated", newPca, { whiten: true, scale: true, normalize: true }, "rotate", "partialFit", 1e-9],
  ["pca-forgetting", newPca, { nComponents: "mle", halfLife: 30 }, undefined, "partialFit", 1e-9],
  ["pca-unready", newPca, { halfLife: 30 }, "rotate", "partialFit", 1e-9],
  ["incremental-matched", newIncremental, { halfLife: 30 }, "match", "partialFit", 1e-9],
  ["probabilistic-rotated", newProbabilistic, {}, "rotate", "fit", 0.02],
  ["logistic-rotated", newLogistic, { ridge: 1 }, "rotate", "fit", 0.02],
])("%s goes on as a model fitted today", async (name, newModel, options, mode, method, tolerance) => {
  const create = () => newModel({ nComponents: 2, ...options });
  const model = await open(name);
  const [X, { rows }] = [tableOf(model, 1), model.metadata];
  const today = await create()[method](sliceRows(X, 0, rows));
  if (mode) await today.alignTo(await create().fit(tableOf(model, 2)), { mode });
  for (const each of [model, today]) await each.partialFit(sliceRows(X, rows));
  expectClose(await model.transform(X), await today.transform(X), tolerance);
});

test.each(["pca-rotated", "incremental-matched", "probabilistic-rotated"])(
  "%s keeps its Gaussian limits until it is calibrated",
  async (name) => {
    const model = await open(name);
    const X = tableOf(model, 1);
    const gaussian = await model.diagnose(X, { limits: "gaussian" });
    expect(await model.diagnose(X)).toEqual(gaussian);
    expect((await (await model.calibrate(X)).diagnose(X)).qLimit).not.toBe(gaussian.qLimit);
  },
);

describe("the residual's moments, which these formats have in the header,", () => {
  const withMoments = (residualMoments) =>
    edited(readFileSync(pathOf("incremental-matched")), ({ fields }) =>
      Object.assign(fields, { residualMoments }),
    );

  test("are read, and saved again as a tensor", async () => {
    const { fields, tensors } = takeApart(await (await load(withMoments("[50,2,0.5,0.25]"))).toBuffer());
    expect([fields.residualMoments, tensors.residualMoments.values]).toEqual([undefined, [50, 2, 0.5, 0.25]]);
  });

  test.each(["", "{", "null", "[1]", '["9","1","1","1"]', "[9,-1,1,1]", "[9,1e999,1,1]"])(
    "are refused as %j",
    (text) =>
      expectError(() => load(withMoments(text)), "ERR_BAD_MODEL_FILE", { mentions: ["residualMoments"] }),
  );
});
