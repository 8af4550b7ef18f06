const CORNERS = 60;
const LEAST_ROWS = 5;

/**
 * The outline that holds 95% of a normal cloud with the mean and covariance of these points, as ggplot2's
 * `stat_ellipse(type = "norm")` gives it. It is empty for too few points.
 */
export function ellipse(xs: readonly number[], ys: readonly number[]): [x: number, y: number][] {
  if (xs.length < LEAST_ROWS) return [];
  const freedom = xs.length - 1;
  const standardize = (values: readonly number[]) => {
    const mean = values.reduce((sum, value) => sum + value / values.length, 0);
    const norm = Math.hypot(...values.map((value) => value - mean));
    return { mean, norm, units: values.map((value) => (value - mean) / (norm || 1)) };
  };
  const [x, y] = [standardize(xs), standardize(ys)];
  const correlation = x.units.reduce((sum, unit, row) => sum + unit * y.units[row], 0);
  const phase = Math.acos(Math.max(-1, Math.min(1, correlation)));
  // √(2 F / freedom): with two degrees of freedom above, F's quantile has a closed form.
  const radius = Math.sqrt(0.05 ** (-2 / freedom) - 1);
  return Array.from({ length: CORNERS }, (_, corner) => {
    const angle = (2 * Math.PI * corner) / CORNERS;
    return [x.mean + radius * x.norm * Math.cos(angle), y.mean + radius * y.norm * Math.cos(angle + phase)];
  });
}
