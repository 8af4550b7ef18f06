// Fits every estimator on a device, in each precision, and prints a line of JSON for each. Attributes are held to
// the CPU's fit in float64, and reads to the same model's on the CPU.
// Usage: parity cpu|cuda full|quick

import type { Matrix, MatrixLike } from "../../lib";
import { main } from "../../scripts/toolchain/run";
import { loadPackage } from "../locations";
import { type Model, type Results, type Scenario, type Settings, scenarios } from "./scenarios";

const ATTRIBUTES = [
  "components",
  "mean",
  "singularValues",
  "bias",
  "lowerBounds",
  "explainedVariance",
  "columnNoise",
];
const READS = ["transform", "reconstructionError", "predictProba", "impute", "scoreSamples"];
/** These must each be right, however small beside the others. */
const HELD_ONE_BY_ONE = ["singularValues", "lowerBounds"];

/** What follows from the documented 1e-5 by way of a gap between two values, or a difference of two sums of squares. */
const DERIVED: Record<string, number> = {
  components: 1e-3,
  columnNoise: 1e-3,
  bias: 1e-4,
  fittedScores: 1e-4,
  rows: 1e-4,
  scoreSamples: 1e-4,
  t2: 1e-3,
  q: 1e-3,
  limits: 1e-3,
};

function toleranceOf(
  result: string,
  precision: Settings["precision"],
  { isNarrow, singleTolerance }: Scenario,
): number {
  const isExact = precision === "float64" || (precision === "auto" && !isNarrow);
  return isExact ? 1e-9 : (singleTolerance ?? DERIVED[result] ?? 1e-5);
}

function membersOf<Member>(model: Model | undefined, names: string[]): [string, Member][] {
  const members = names.map((name): [string, Member] => [name, model && Reflect.get(model, name)]);
  return members.filter(([, member]) => member !== undefined);
}

async function fitOn(scenario: Scenario, settings: Settings): Promise<{ model?: Model; results: Results }> {
  const { model, results } = await scenario.fit(settings);
  return { model, results: { ...Object.fromEntries(membersOf<Matrix>(model, ATTRIBUTES)), ...results } };
}

async function readsOf(model: Model, X: MatrixLike): Promise<Results> {
  const results: Results = {};
  for (const [name, read] of membersOf<(X: MatrixLike) => Promise<Matrix>>(model, READS))
    results[name] = await read.call(model, X);
  // A row that lacks no column has NaN.
  const { data } = (await model.recommend(X, { n: 1 })).values;
  if (data.some(Number.isFinite)) results.recommend = data.filter(Number.isFinite);
  return { ...results, inverseTransform: await model.inverseTransform(results.transform as Matrix) };
}

/** The largest difference, as a share of each expected value or of the largest. NaN if any is. */
function relativeError(found: Results[string], expected: Results[string], oneByOne: boolean): number {
  const [a, b] = [found, expected].map((result) => ("data" in result ? result.data : result));
  let [error, size] = [a.length === b.length ? 0 : Number.NaN, Number.MIN_VALUE];
  for (let i = 0; i < b.length; i++) {
    error = Math.max(error, Math.abs(a[i] - b[i]) / (oneByOne ? Math.abs(b[i]) : 1));
    size = Math.max(size, Math.abs(b[i]));
  }
  return oneByOne ? error : error / size;
}

main(async () => {
  const [device, size] = process.argv.slice(2) as [Settings["device"], "full" | "quick"];
  for (const [name, scenario] of Object.entries(scenarios(size === "quick"))) {
    const exact = await fitOn(scenario, { device: "cpu", precision: "float64" });
    for (const precision of ["auto", "float64", "float32"] as const) {
      const { model, results: found } = await fitOn(scenario, {
        device,
        precision,
        threads: device === "cpu" ? 1 : undefined,
      });
      const expected = { ...exact.results };
      if (model && scenario.X) {
        const onCpu = await loadPackage().load(await model.toBuffer(), { device: "cpu" });
        Object.assign(found, await readsOf(model, scenario.X));
        Object.assign(expected, await readsOf(onCpu, scenario.X));
      }
      const errors = Object.keys(expected).map((key): [string, number] => [
        key,
        relativeError(found[key], expected[key], HELD_ONE_BY_ONE.includes(key)),
      ]);
      // A result in a Float32Array may round either way.
      const least = (key: string): number =>
        scenario.X?.data instanceof Float32Array && !(key in exact.results)
          ? 3e-7
          : (scenario.leastTolerance ?? 0);
      const passed =
        (model?.device ?? device) === device &&
        errors.every(([key, error]) => error <= Math.max(least(key), toleranceOf(key, precision, scenario)));
      console.log(JSON.stringify({ name, precision, passed, errors: Object.fromEntries(errors) }));
      if (!passed) process.exitCode = 1;
    }
  }
});
