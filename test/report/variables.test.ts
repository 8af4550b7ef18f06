// Expected values are from R, on the wine data: FactoMineR 2.13's PCA, factanal, and ggplot2's stat_ellipse.
import { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA, toRows } from "../../lib";
import { renderReport } from "../../lib/tools/report";
import { ellipse } from "../../lib/tools/report/ellipse";
import { RowSample } from "../../lib/tools/report/sample";
import { componentColumns } from "../../lib/tools/report/variables";
import { loadDataset } from "../../scripts/datasets";
import { matrixOf, uniforms } from "../support/data";

const { matrix: wine } = loadDataset("wine");
const ROWS = toRows(wine);
const [ALCOHOL, FLAVANOIDS, PROLINE] = [0, 6, 12];
const SCALED = [0.313093350373, 0.917470176967, 0.622050797023];
const UNSCALED = [0.643742508967, 0.494202109869, 0.999999723923];

const near = (values: number[], digits: number) => values.map((value) => expect.closeTo(value, digits));
const picked = (values) => [ALCOHOL, FLAVANOIDS, PROLINE].map((column) => values[column]);

async function pageOf(model, matrix) {
  const sample = new RowSample(matrix.cols, []);
  sample.add({ matrix, labels: [] });
  await model.fit(matrix);
  return renderReport({ title: "t", model, sample, preferredLabels: [], facts: [], notices: [] });
}

test.each([
  ["scaled", new PCA({ scale: true }), 1, SCALED, 9],
  ["unscaled", new PCA({ nComponents: 1 }), 1, UNSCALED, 9],
  ["whitened", new PCA({ nComponents: 2, scale: true, whiten: true }), 1, SCALED, 9],
  ["past where variances overflow", new PCA({ nComponents: 2 }), 1e160, UNSCALED, 9],
  ["incremental", new IncrementalPCA({ nComponents: 5 }), 1, UNSCALED, 4],
  ["probabilistic", new ProbabilisticPCA({ nComponents: 3, scale: true }), 1, SCALED, 1.5],
])("correlations are FactoMineR's: %s", async (_, model, unit, expected, digits) => {
  await model.fit(ROWS.map((row) => row.map((value) => value * unit)));
  const [first] = componentColumns(model);
  expect(picked(first.correlations)).toEqual(near(expected, digits));
});

test("with a noise for each column, cos² adds up to factanal's communality", async () => {
  const model = await new ProbabilisticPCA({ nComponents: 3, noise: "column", scale: true }).fit(wine);
  const sums = [0, 0, 0];
  for (const { correlations } of componentColumns(model))
    for (const [index, value] of picked(correlations).entries()) sums[index] += value ** 2;
  // The priors pull a little.
  expect(sums).toEqual(near([0.6125, 0.9311, 0.6159], 0.8));
});

test.each([
  ["PCA", new PCA({ nComponents: 2, scale: true })],
  ["ProbabilisticPCA", new ProbabilisticPCA({ nComponents: 2, scale: true })],
])("a constant column has no correlation in %s", async (_, model) => {
  const [first] = componentColumns(await model.fit(ROWS.map((row) => [...row, 0.1])));
  expect([...first.correlations].map(Number.isNaN)).toEqual([...Array(13).fill(false), true]);
});

test("an ellipse is ggplot2's", () => {
  const cultivar = ROWS.slice(0, 59);
  const outline = ellipse(
    cultivar.map((row) => row[ALCOHOL]),
    cultivar.map((row) => row[PROLINE]),
  );
  const [xs, ys] = [0, 1].map((axis) => outline.map((corner) => corner[axis]));
  expect([Math.min(...xs), Math.max(...xs)]).toEqual(near([12.58373, 14.90576], 4));
  expect([Math.min(...ys), Math.max(...ys), ys[xs.indexOf(Math.max(...xs))]]).toEqual(
    near([559.2, 1672.2, 1316.4], -0.3),
  );
});

test.each([false, true])(
  "on the biplot, projections on the arrows are the fitted values (whiten: %s)",
  async (whiten) => {
    const model = new PCA({ nComponents: 2, scale: true, whiten });
    const chart = (await pageOf(model, wine)).match(/<section id="biplot">.*?<\/section>/s)[0];
    const [x, y] = chart
      .match(/class="specks[^>]* d="M(\d+) (\d+)/)
      .slice(1)
      .map(Number);
    const [fitted] = toRows(await model.inverseTransform(await model.transform([ROWS[0]])));
    const ratios = [ALCOHOL, FLAVANOIDS, PROLINE].map((column) => {
      const arrow = new RegExp(
        `d="M([\\d.]+) ([\\d.]+)L([\\d.]+) ([\\d.]+)[^>]*><title>column_${column + 1}<`,
      );
      const [x0, y0, x1, y1] = chart.match(arrow).slice(1).map(Number);
      const product = (x - x0) * (x1 - x0) + (y - y0) * (y1 - y0);
      return (product * model.scale[column]) / (fitted[column] - model.mean[column]);
    });
    expect(ratios.map((ratio) => ratio / ratios[0])).toEqual(near([1, 1, 1], 1.5));
  },
);

test("a wide model's page is small, and says what it leaves out", async () => {
  const page = await pageOf(new PCA({ nComponents: 4 }), matrixOf(8, 20_000, uniforms(3)));
  expect(page.length).toBeLessThan(80_000);
  expect(page).toMatch(/Of 20,000 columns, up to 16.*20 best explained of 20,000.*largest 10 of 20,000/s);
});

test.each([
  ["LogisticPCA", new LogisticPCA({ nComponents: 2 }), /no eigenvalues or correlations/],
  ["an unscaled ProbabilisticPCA", new ProbabilisticPCA({ nComponents: 2 }), /only with --scale/],
  ["an uncentred PCA", new PCA({ nComponents: 2, center: false }), /gives no correlations/],
])("loadings stand in for the correlations of %s", async (_, model, reason) => {
  const page = await pageOf(
    model,
    matrixOf(40, 6, (row, column) => (row >> (column % 2)) & 1),
  );
  expect(page).toMatch(reason);
  expect(page).toContain("<h3>Loadings");
  expect(page).not.toMatch(/Correlation|NaN|undefined/);
});
