// Variational Bayes for a table with gaps, by plain coordinate ascent: no acceleration, rotation or pruning.
// A cell's mean is v · (z, 1), with z ~ N(0, I) and a learnt Gaussian prior on each column's v = (w, bias).
import { dot, sum } from "./assertions";
import { noise, rowOf, transpose } from "./data";
import { invert, sigmoid } from "./logistic-loops";

// Globals are slow to look up inside jest's sandbox.
const { isNaN: isMissing } = Number;
const { abs, log, max, PI, sqrt } = Math;
const NOISE_PRIOR_CELLS = 10;
const LEAST_BIAS_VARIANCE = 0.01;

const range = (count) => [...Array(count).keys()];
const square = (order, entry) => range(order).map((i) => range(order).map((j) => entry(i, j)));
const average = (values) => sum(values) / values.length;

/** Nine nodes 1.05 apart. A weight is the mean of its node's Lagrange polynomial under the standard normal. */
const NODES = range(9).map((i) => {
  let polynomial = [1];
  for (const j of range(9).filter((j) => j !== i)) {
    polynomial = [...polynomial, 0].map(
      (value, power, old) => ((old[power - 1] ?? 0) - 1.05 * (j - 4) * value) / (1.05 * (i - j)),
    );
  }
  return { node: 1.05 * (i - 4), weight: dot(polynomial, [1, 0, 1, 0, 3, 0, 15, 0, 105]) };
});

/** A cell's `prediction` and expected `logLikelihood`, and the Gaussian term t·η − a·η²/2 that stands for it. */
export function siteOf(x, row, column) {
  const mean = dot(row.mean, column.mean);
  let variance = -mean * mean;
  for (let i = 0; i < row.second.length; i++) variance += dot(row.second[i], column.second[i]);
  const { precision, origin, unit } = column;
  if (precision) {
    const y = (x - origin) / unit;
    const residual = (y - mean) ** 2 + variance;
    const logLikelihood = (log(precision / (2 * PI)) - precision * residual) / 2 - log(unit);
    return { a: precision, t: precision * y, prediction: origin + unit * mean, logLikelihood, residual };
  }
  const deviation = sqrt(max(variance, 1e-8));
  let [prediction, a, logLikelihood] = [0, 0, x * mean];
  for (const { node, weight } of NODES) {
    const logit = mean + deviation * node;
    const p = sigmoid(logit);
    prediction += weight * p;
    a += (weight * node * p) / deviation;
    logLikelihood += weight * log(1 - p);
  }
  return { a, t: x - prediction + a * mean, prediction, logLikelihood };
}

/** Moves a row's or a column's Gaussian part of the way to what its prior and its cells' sites say. */
function update(own, cells, others, site, prior, share) {
  const [order, free] = [own.mean.length, prior.mean.length];
  const precision = prior.precision.map((line) => [...line]);
  const pull = precision.map((line) => dot(line, prior.mean));
  for (let at = 0; at < cells.length; at++) {
    if (isMissing(cells[at])) continue;
    const { a, t } = site(cells[at], others[at]);
    const { mean, second } = others[at];
    for (let i = 0; i < free; i++) {
      // A row's last entry is the constant 1.
      pull[i] += t * mean[i] - (free < order ? a * second[i][free] : 0);
      for (let j = 0; j < free; j++) precision[i][j] += a * second[i][j];
    }
  }
  const blend = (old, next) => (old === undefined ? next : old + share * (next - old));
  own.system = square(free, (i, j) => blend(own.system?.[i][j], precision[i][j]));
  own.pull = pull.map((value, i) => blend(own.pull?.[i], value));
  const { inverse, logDeterminant } = invert(own.system);
  const mean = range(order).map((i) => (i < free ? dot(inverse[i], own.pull) : 1));
  const change = max(...mean.map((value, i) => abs(value - own.mean[i])));
  own.mean = mean;
  own.second = square(order, (i, j) => mean[i] * mean[j] + (inverse[i]?.[j] ?? 0));
  own.logDeterminant = logDeterminant;
  return change;
}

/** Kullback and Leibler's, of a row's or a column's Gaussian from its prior. */
function divergence({ mean, second, logDeterminant }, { mean: centre, precision }) {
  const spread = (i, j) => second[i][j] - mean[i] * centre[j] - centre[i] * mean[j] + centre[i] * centre[j];
  const trace = sum(precision.flatMap((line, i) => line.map((value, j) => value * spread(i, j))));
  return (trace - centre.length + logDeterminant - invert(precision).logDeterminant) / 2;
}

const pointAt = (mean) => ({ mean, second: square(mean.length, (i, j) => mean[i] * mean[j]) });
const observed = (cells) => [...cells].filter((x) => !isMissing(x));

/** Each column's origin and unit: its mean, and its own deviation or the one pooled over the observed cells. */
function standardUnits(columns, ownUnits) {
  const moments = columns.map(observed).map((cells) => {
    const origin = average(cells);
    return {
      origin,
      count: cells.length,
      variance: sum(cells.map((x) => (x - origin) ** 2)) / (cells.length - 1),
    };
  });
  const pooled = sum(moments.map((m) => m.count * m.variance)) / sum(moments.map((m) => m.count));
  return moments.map(({ origin, variance }) => ({ origin, unit: sqrt(ownUnits ? variance : pooled) }));
}

/** The fixed point for binary cells, or for real ones if `noise` is given as ProbabilisticPCA takes it. */
export function variationalFit(X, { nComponents: k, noise: noiseKind = undefined, scale = false }) {
  const transposed = transpose(X);
  const cellsOf = range(X.cols).map((j) => rowOf(transposed, j));
  const units = noiseKind && standardUnits(cellsOf, scale || noiseKind === "column");
  const start = noise(X.cols, k, 1);
  const columns = cellsOf.map((_, j) => ({
    ...pointAt([...rowOf(start, j), 0]),
    ...(units && { ...units[j], precision: 10 }),
  }));
  const newRow = () => pointAt([...Array(k).fill(0), 1]);
  const rows = range(X.rows).map(newRow);
  const standard = (order) => ({
    mean: Array(order).fill(0),
    precision: square(order, (i, j) => Number(i === j)),
  });
  const [rowPrior, columnPrior] = [standard(k), standard(k + 1)];
  const share = noiseKind ? 1 : 0.7;

  const updateRow = (row, cells) =>
    update(row, cells, columns, (x, column) => siteOf(x, row, column), rowPrior, share);
  const updateColumn = (column, j) =>
    update(column, cellsOf[j], rows, (x, row) => siteOf(x, row, column), columnPrior, share);
  const meanPrecision = () => average(columns.map(({ precision }) => precision));

  function fitPriors() {
    // A full covariance for w is a precision for each component, in other axes.
    const moment = (i, j) => average(columns.map(({ second }) => second[i][j]));
    const { inverse } = invert(square(k, moment));
    for (const i of range(k)) columnPrior.precision[i] = [...inverse[i], 0];
    if (!noiseKind) {
      columnPrior.mean[k] = average(columns.map(({ mean }) => mean[k]));
      columnPrior.precision[k][k] = 1 / max(moment(k, k) - columnPrior.mean[k] ** 2, LEAST_BIAS_VARIANCE);
      return;
    }
    const residuals = columns.map((column, j) =>
      observed(rows.map((row, i) => siteOf(cellsOf[j][i], row, column).residual)),
    );
    const [shared, priorSquares] = [1 / average(residuals.flat()), NOISE_PRIOR_CELLS / meanPrecision()];
    for (const [j, column] of columns.entries()) {
      const own = (residuals[j].length + NOISE_PRIOR_CELLS) / (sum(residuals[j]) + priorSquares);
      column.precision = noiseKind === "column" ? own : shared;
    }
  }

  for (let step = 0, change = 1; change > 1e-7; step++) {
    if (step > 20_000) throw new Error("The plain fit did not converge");
    change = max(...rows.map((row, i) => updateRow(row, rowOf(X, i))), ...columns.map(updateColumn));
    if (step > 3) fitPriors();
  }

  /** A row's `predictions`, and its `bound`. */
  function read(cells) {
    const row = newRow();
    for (let step = 0; step < (noiseKind ? 1 : 30); step++) updateRow(row, cells);
    const sites = columns.map((column, j) => siteOf(cells[j], row, column));
    const bound = sum(observed(sites.map((site) => site.logLikelihood))) - divergence(row, rowPrior);
    return { predictions: sites.map((site) => site.prediction), bound };
  }
  const readAll = (Y) => range(Y.rows).map((i) => read(rowOf(Y, i)));
  const noisePrior = columns.map(
    ({ precision }) => (NOISE_PRIOR_CELLS / 2) * log(precision / meanPrecision()),
  );
  return {
    read: readAll,
    columnNoise: columns.map(({ precision, unit }) => (scale ? 1 : unit * unit) / precision),
    bound:
      sum(readAll(X).map(({ bound }) => bound)) -
      sum(columns.map((column) => divergence(column, columnPrior))) +
      (noiseKind ? sum(noisePrior) : 0),
  };
}
