import { readFileSync } from "node:fs";
import { join } from "node:path";
import { dot, expectClose, expectOrthonormal, expectShape, sum } from "./assertions";
import { mapCells, rowOf, sliceRows } from "./data";
import { dataNamed, digestOf, titleOf } from "./scenarios";

/**
 * `values` is relative. `nullValues` is a share of the largest singular value. A component is compared when
 * its singular value is at least `separation` (relative) from its neighbours'.
 */
export const EXACT = {
  values: 1e-9,
  nullValues: 1e-12,
  components: 1e-7,
  separation: 1e-3,
  orthonormal: 1e-10,
};

/**
 * Single-precision products move an eigenvalue by about 1e-7 of the largest, which is 1e-5 of one 100 times
 * smaller; a stream adds that up over its batches. A component moves by that over its relative gap.
 */
export const SINGLE = {
  values: 1e-4,
  nullValues: 1e-6,
  components: 1e-3,
  separation: 1e-2,
  orthonormal: 1e-5,
};

const files = {};

/** The peers' answer, which must have been made from the data that the scenario generates today. */
export function fixtureOf(scenario) {
  const { method, data } = scenario;
  files[method] ??= JSON.parse(readFileSync(join(__dirname, "..", "fixtures", `${method}.json`), "utf8"));
  const fixture = files[method][titleOf(scenario)];
  if (fixture?.digest !== digestOf(dataNamed(data))) {
    throw new Error(`The fixture "${titleOf(scenario)}" is missing or stale. Run: npm run fixtures`);
  }
  return fixture;
}

/** Which components the data determines. No scenario has a tie at the cut. */
function separated(singularValues, { separation }) {
  return [...singularValues].map((value, j) => {
    const gap = Math.min((singularValues[j - 1] ?? Infinity) - value, value - (singularValues[j + 1] ?? 0));
    return gap >= separation * value && gap >= 1e-8 * singularValues[0];
  });
}

function singularTolerances(values, tolerance) {
  const floor = tolerance.nullValues * values[0];
  return [...values].map((value) => (value <= floor ? floor : tolerance.values * value));
}

/** The tolerance of a quantity that is proportional to the squared singular values. */
function squareTolerance(squares, singularValues, tolerance) {
  const allowed = singularTolerances(singularValues, tolerance).map((error) => error / singularValues[0]);
  return (j) => squares[0] * allowed[j] * ((2 * singularValues[j]) / singularValues[0] + allowed[j]);
}

/** Compares singular values, ratios and well-separated components, signs included. */
export function expectSpectrum(model, expected, tolerance = EXACT) {
  const { singularValues, explainedVarianceRatio: ratios } = expected;
  const components = expected.components.data ?? expected.components;
  const cols = components.length / singularValues.length;
  expectShape(model.components, singularValues.length, cols);
  const allowed = singularTolerances(singularValues, tolerance);
  expectClose(model.singularValues, singularValues, (j) => allowed[j], "singularValues");
  expectClose(
    model.explainedVarianceRatio,
    ratios,
    squareTolerance(ratios, singularValues, tolerance),
    "ratios",
  );

  const compared = separated(singularValues, tolerance);
  expect(compared).toContain(true);
  const perCell = (cell) => (compared[Math.floor(cell / cols)] ? tolerance.components : 2);
  expectClose(model.components.data, components, perCell, "components");
  expectOrthonormal(model.components, tolerance.orthonormal);
}

/** Compares every fitted attribute with the peers'. */
export function expectAttributes(model, scenario, tolerance = EXACT) {
  const expected = fixtureOf(scenario);
  const { rows, cols } = dataNamed(scenario.data);
  const { singularValues, explainedVariance, explainedVarianceRatio, mean, variance, scale } = expected;
  const k = singularValues.length;
  expect([model.nSamplesSeen, model.nFeaturesIn, model.nComponents]).toEqual([rows, cols, k]);
  expectSpectrum(model, expected, tolerance);

  const perVariance = squareTolerance(explainedVariance, singularValues, tolerance);
  expectClose(model.explainedVariance, explainedVariance, perVariance, "explainedVariance");
  const moments = tolerance.values / 10;
  expectClose(model.mean, mean, (i) => moments * (Math.abs(mean[i]) + Math.sqrt(variance[i])), "mean");
  expectClose(model.variance, variance, (i) => moments * variance[i], "variance");
  if (scenario.options.scale) expectClose(model.scale, scale, (i) => moments * scale[i], "scale");

  const total = explainedVariance[0] / explainedVarianceRatio[0];
  const noiseTolerance = k === cols ? 0 : (2 * tolerance.values * total) / (cols - k);
  expectClose([model.noiseVariance], [expected.noiseVariance], noiseTolerance, "noiseVariance");
}

/** Compares scores and reconstructions of the first rows, within what the components' tolerance implies. */
export async function expectProjections(model, scenario, tolerance = EXACT) {
  const { scores, reconstruction, singularValues, explainedVariance, mean, scale } = fixtureOf(scenario);
  const k = singularValues.length;
  const X = sliceRows(dataNamed(scenario.data), 0, scores.length / k);
  const centred = mapCells(X, (value, _, column) => (value - mean[column]) / scale[column]);
  const reach = tolerance.components * Math.sqrt(dot(centred.data, centred.data));
  const compared = separated(singularValues, tolerance);
  const unit = (j) => (scenario.options.whiten ? Math.sqrt(explainedVariance[j]) : 1);

  const Z = await model.transform(X);
  expectClose(Z.data, scores, (cell) => (compared[cell % k] ? reach / unit(cell % k) : Infinity), "scores");
  const restored = await model.inverseTransform(Z);
  expectClose(restored.data, reconstruction, (cell) => reach * scale[cell % X.cols], "reconstruction");

  if (scenario.options.scale) return;
  const squares = mapCells(X, (value, row, column) => (value - reconstruction[row * X.cols + column]) ** 2);
  const errors = Array.from({ length: X.rows }, (_, row) => sum(rowOf(squares, row)));
  const allowed = (row) => reach * (2 * Math.sqrt(errors[row]) + reach);
  expectClose(await model.reconstructionError(X), errors, allowed, "reconstructionError");
}
