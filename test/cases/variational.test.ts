// Degenerate and awkward tables, for the models whose weights have posteriors.
import {
  expectClose,
  expectError,
  expectFinite,
  expectNeverFalls,
  expectOrthonormal,
  expectRelative,
  sum,
} from "../support/assertions";
import {
  batchesOf,
  binaryData,
  factorData,
  mapCells,
  noise,
  rowOf,
  sliceRows,
  transpose,
  withCell,
  withMissing,
} from "../support/data";
import { newLogistic, newProbabilistic } from "../support/estimators";
import { holdOut } from "../support/held-out";

const newBayes = (options = {}) => newLogistic({ method: "bayes", nComponents: "auto", ...options });
const withColumn = (X, cell) => mapCells(X, (x, row, column) => (column === 3 ? cell(row) : x));
const columnOf = (X, column) => rowOf(transpose(X), column);
const real = (rows, cols) => factorData(rows, cols, 1, 2, 0.5);

const routes = {
  fit: (model, X) => model.fit(X),
  passes: (model, X) => model.fit(() => batchesOf(X, 70)),
  partialFit: (model, X) => model.partialFit(batchesOf(X, 70)),
};

async function expectSound(model, X) {
  expectNeverFalls(model.lowerBounds);
  const { means, covariances } = await model.posterior(X);
  const filled = await model.impute(X);
  expectFinite(model.components, means, covariances, filled, await model.scoreSamples(X));
  if (model.kind === "logistic") {
    expectFinite(model.bias, model.explainedDevianceRatio);
    expect(filled.data.every((p) => p >= 0 && p <= 1)).toBe(true);
  } else {
    expectOrthonormal(model.components, 1e-8);
    expectFinite(model.mean, model.explainedVariance, model.columnNoise);
    expect(sum(model.explainedVarianceRatio)).toBeLessThanOrEqual(1 + 1e-9);
  }
  return filled;
}

describe.each([
  ["LogisticPCA", {}, newBayes, (rows, cols) => binaryData(rows, cols, 1)],
  ["LogisticPCA", { precision: "float32" }, newBayes, (rows, cols) => binaryData(rows, cols, 1)],
  ["ProbabilisticPCA", {}, newProbabilistic, real],
  ["ProbabilisticPCA", { noise: "column" }, newProbabilistic, real],
  ["ProbabilisticPCA", { scale: true, precision: "float32" }, newProbabilistic, real],
])("%s with %j", (_, options, create, table) => {
  const X = table(200, 10);
  const gappy = withMissing(X, 0.15, 2);

  describe.each(Object.entries(routes))("by %s", (route, train) => {
    async function fitted(data, more = {}) {
      const model = await train(create({ ...options, ...more }), data);
      if (route !== "partialFit") expect(model.converged).toBe(true);
      return { model, filled: await expectSound(model, data) };
    }

    test("a constant column's gaps get its value", async () => {
      const { filled } = await fitted(withColumn(gappy, (row) => (row % 10 ? 1 : Number.NaN)));
      expectClose(columnOf(filled, 3), Array(200).fill(1), create === newBayes ? 0.15 : 1e-6);
    });

    test("an empty column does not disturb the others", async () => {
      const { filled } = await fitted(withColumn(gappy, () => Number.NaN));
      const narrow = mapCells({ ...gappy, cols: 9 }, (_, row, j) => rowOf(gappy, row)[j < 3 ? j : j + 1]);
      expectClose(columnOf(filled, 0), columnOf((await fitted(narrow)).filled, 0), 0.05);
    });

    test("a duplicated column's gaps follow its twin", async () => {
      const twin = columnOf(X, 0);
      const { filled } = await fitted(withColumn(X, (row) => (row % 10 ? twin[row] : Number.NaN)));
      const errors = columnOf(filled, 3).map((cell, row) => (cell - twin[row]) ** 2);
      const variance = sum(twin.map((cell) => (cell - sum(twin) / 200) ** 2)) / 200;
      expect(sum(errors) / 20).toBeLessThan(0.5 * variance);
    });

    test("an empty row scores 0, with a log-density of 0", async () => {
      const data = mapCells(gappy, (cell, row) => (row % 50 ? cell : Number.NaN));
      const { model } = await fitted(data);
      expectClose(rowOf(await model.transform(data), 50), Array(model.nComponents).fill(0), 1e-6);
      expectClose([(await model.scoreSamples(data))[50]], [0], 1e-6);
    });

    test("pure noise keeps one component, which explains next to nothing", async () => {
      const { model } = await fitted(
        mapCells(noise(400, 10, 5), (x) => (create === newBayes ? Number(x > 0) : x)),
      );
      expect(model.nComponents).toBe(1);
      expect((model.explainedDevianceRatio ?? model.explainedVarianceRatio)[0]).toBeLessThan(0.02);
    });

    test.each([0, 1])("a table of %is is filled with them", async (value) => {
      const { filled } = await fitted(mapCells(gappy, (cell) => cell * 0 + value));
      expectClose(filled.data, Array(2000).fill(value), create === newBayes ? 0.01 : 1e-9);
    });

    test.each([
      [2, 6, "auto"],
      [2, 6, 2],
      [40, 1, "auto"],
      [40, 1, 1],
      [60, 5, 5],
      [12, 300, "auto"],
    ])("%i × %i with nComponents %s is sound", async (rows, cols, nComponents) => {
      // Two rows can be fitted exactly, so their noise creeps down to its floor.
      const more = { nComponents, ...(rows === 2 && { maxIter: 5000 }) };
      const { model } = await fitted(withCell(table(rows, cols), 1, 0, Number.NaN), more);
      if (nComponents !== "auto") expect(model.nComponents).toBe(nComponents);
    });

    test.each([Infinity, -Infinity])("a cell of %d is refused by its place", async (value) => {
      const action = () => train(create(options), withCell(gappy, 150, 4, value));
      await expectError(action, "ERR_INVALID_INPUT", { row: 150, column: 4 });
    });
  });
});

describe.each(Object.entries(routes))("ProbabilisticPCA by %s", (_, train) => {
  const X = withMissing(real(300, 10), 0.2, 2);

  test.each([
    [{}, 1e-4],
    [{ precision: "float32" }, 1e-2],
    [{ noise: "column" }, 1e-4],
  ])("with %j, completes a table of exactly low rank", async (options, tolerance) => {
    const truth = factorData(300, 16, 1, 3, 0);
    const { shown } = holdOut(truth);
    const model = await train(newProbabilistic(options), shown);
    expect(model.nComponents).toBe(3);
    expectClose(await expectSound(model, shown), truth, tolerance);
  });

  describe.each(["float64", "float32"])("in %s", (precision) => {
    test.each([
      ["an empty", Number.NaN],
      ["a constant", 7],
    ])("%s column changes neither the number of components nor the noise", async (_, value) => {
      const model = await train(
        newProbabilistic({ precision }),
        withColumn(X, () => value),
      );
      expect(model.nComponents).toBe(2);
      expectRelative([model.columnNoise[0]], [0.25], 0.1);
    });

    test("as many components as columns leave the noise its own", async () => {
      const model = await train(newProbabilistic({ precision, nComponents: 10 }), X);
      expectRelative([model.noiseVariance], [0.25], 0.1);
    });

    async function expectSameFit(options, there, back, tolerance) {
      const moved = mapCells(X, there);
      const plain = await train(newProbabilistic({ ...options, precision }), X);
      const model = await train(newProbabilistic({ ...options, precision }), moved);
      expect(model.nComponents).toBe(plain.nComponents);
      expectClose(mapCells(await model.impute(moved), back), await plain.impute(X), tolerance);
      return { plain, model };
    }

    test("an offset of 1e9 changes nothing else", async () => {
      const { plain, model } = await expectSameFit(
        {},
        (x) => x + 1e9,
        (x) => x - 1e9,
        0.01,
      );
      expectRelative(model.explainedVariance, plain.explainedVariance, 0.01);
    });

    test.each([1e-150, 1e150])("a factor of %d only scales the results", async (factor) => {
      const { plain, model } = await expectSameFit(
        {},
        (x) => x * factor,
        (x) => x / factor,
        0.01,
      );
      expectClose(model.components, plain.components, 1e-3);
      expectRelative([model.noiseVariance / factor / factor], [plain.noiseVariance], 0.01);
    });

    test.each([{ scale: true }, { noise: "column" }])(
      "with %j, units 1e6 apart do not matter",
      async (options) => {
        const unit = (column) => 1e6 ** ((column % 3) - 1);
        const { model } = await expectSameFit(
          options,
          (x, _, j) => x * unit(j),
          (x, _, j) => x / unit(j),
          0.01,
        );
        expectOrthonormal(model.components, 1e-8);
      },
    );
  });
});

test("ProbabilisticPCA's reads refuse an infinite cell by its place", async () => {
  const X = real(50, 6);
  const model = await newProbabilistic().fit(X);
  for (const method of ["transform", "posterior", "impute", "scoreSamples"]) {
    await expectError(() => model[method](withCell(X, 7, 2, Infinity)), "ERR_INVALID_INPUT", {
      row: 7,
      column: 2,
    });
  }
});

test.each([{}, { noise: "column" }])(
  "with %j, partialFit follows a column that is constant for 5,000 rows and then large",
  async (options) => {
    const { shown, rmse } = holdOut(real(40_000, 10));
    const late = mapCells(shown, (cell, row, column) =>
      column === 3 ? (row < 5000 ? 0 : cell) * 1e3 : cell,
    );
    const guess = async (model) => mapCells(await model.impute(late), (x, _, j) => (j === 3 ? x / 1e3 : x));
    const settings = { ...options, scale: true, nComponents: 2 };
    const expected = rmse(await guess(await newProbabilistic(settings).fit(late)));
    const model = await newProbabilistic(settings).partialFit(batchesOf(late, 1000));
    expect(rmse(await guess(model)) / expected).toBeLessThan(1.01);
    expectFinite(await model.scoreSamples(sliceRows(late, 0, 10)));
  },
);

test.each([
  ["float32", 1e40],
  ["float64", 1e308],
])("in %s, ProbabilisticPCA's reads refuse a row that overflows", async (precision, value) => {
  const X = real(50, 6);
  const model = await newProbabilistic({ precision }).fit(X);
  const huge = mapCells(X, (cell, row, column) => (row !== 7 ? cell : column ? value : Number.NaN));
  for (const method of ["transform", "posterior", "impute", "scoreSamples"]) {
    await expectError(() => model[method](huge), "ERR_NUMERICAL", { mentions: ["row 7"] });
  }
});
