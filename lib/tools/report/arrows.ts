// The columns, as arrows on a plane of two components.
import { plural, shorten, shortenColumn } from "./format";
import { type Frame, frame, squareFrame } from "./frame";
import { type Html, html } from "./html";
import { type Label, placeLabels } from "./labels";
import { type Cloud, PLANE_HEIGHT, PLANE_WIDTH, type Plane, rowLabels, scoresOn, specks } from "./scatter";
import { largest } from "./variables";

export const MAX_ARROWS = 16;
const LEAST_PIXELS = 3;

/** Gives a column its number when it first needs one, for all the panels of a page. */
export type Numbering = (name: string) => number;

export function numbering(): Numbering {
  const numbers = new Map<string, number>();
  return (name) => numbers.get(name) ?? numbers.set(name, numbers.size + 1).size;
}

export interface Arrow {
  name: string;
  x: number;
  y: number;
}

export function longestArrows(names: readonly string[], xs: Float64Array, ys: Float64Array): Arrow[] {
  const lengths = xs.map((x, column) => Math.hypot(x, ys[column]) || Number.NaN);
  return largest(lengths, MAX_ARROWS).map((column) => ({
    name: names[column],
    x: xs[column],
    y: ys[column],
  }));
}

const reachOf = (values: readonly number[]): number =>
  values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;

/** The chart, with the arrows over what lies `behind`, and a key to those that are numbered. */
function drawArrows(
  chart: Frame,
  description: string,
  behind: Html | false,
  arrows: readonly Arrow[],
  numberOf: Numbering,
  rows: readonly Label[] = [],
): Html {
  const [x0, y0] = [chart.x(0), chart.y(0)];
  const visible = arrows.filter(({ x, y }) => Math.hypot(chart.x(x) - x0, chart.y(y) - y0) >= LEAST_PIXELS);
  const hidden = arrows.length - visible.length;
  const tips = visible.map(({ name, ...tip }) => {
    const [x, y] = [chart.x(tip.x), chart.y(tip.y)];
    return {
      name,
      text: shortenColumn(name, 20),
      x,
      y,
      angle: Math.atan2(y - y0, x - x0),
      tail: { x: x0, y: y0 },
    };
  });
  const shafts = tips.map(({ name, x, y, angle }) => {
    const length = Math.min(7, Math.hypot(x - x0, y - y0));
    const barb = (turn: number): Html =>
      html`${x - length * Math.cos(angle + turn)} ${y - length * Math.sin(angle + turn)}`;
    return html`<path class="arrow" d="M${x0} ${y0}L${x} ${y}M${barb(0.4)}L${x} ${y}L${barb(-0.4)}"><title>${shorten(name, 200)}</title></path>`;
  });
  const minor = rows.map((row) => ({ ...row, name: row.text, isMinor: true }));
  const { marks, keyed } = placeLabels([...tips, ...minor], chart.area, 11, ({ name }) => numberOf(name));
  keyed.sort((a, b) => numberOf(a.name) - numberOf(b.name));
  return html`${chart.draw(description, html`${behind}${shafts}${marks}`)}
${keyed.length > 0 && html`<ol class="key">${keyed.map(({ name }) => html`<li><b>${numberOf(name)}</b> ${shortenColumn(name, 60)}</li>`)}</ol>`}
${hidden > 0 && html`<p>Too short to draw: ${plural(hidden, "arrow")}.</p>`}`;
}

/** Correlations inside the unit circle, or else loadings. Both axes have one scale, so angles are true. */
export async function arrowChart(
  arrows: readonly Arrow[],
  titles: readonly string[],
  plane: Plane,
  areCorrelations: boolean,
  numberOf: Numbering,
): Promise<Html> {
  const reach = areCorrelations ? 1 : reachOf(arrows.flatMap(({ x, y }) => [x, y]));
  const chart = await squareFrame(
    PLANE_WIDTH,
    PLANE_HEIGHT,
    titles[plane[0]],
    titles[plane[1]],
    1.16 * reach,
  );
  return drawArrows(
    chart,
    `The columns' ${areCorrelations ? "correlations with" : "loadings on"} PC${plane[0] + 1} and PC${plane[1] + 1}`,
    areCorrelations &&
      html`<circle class="unit" cx="${chart.x(0)}" cy="${chart.y(0)}" r="${chart.x(1) - chart.x(0)}"/>`,
    arrows,
    numberOf,
  );
}

/** `steps` has, for each of the first two components, what one unit of its score adds to each column. */
export async function biplot(
  cloud: Cloud,
  names: readonly string[],
  steps: Float64Array[],
  numberOf: Numbering,
): Promise<Html> {
  const [xs, ys] = [0, 1].map((component) => scoresOn(cloud.scores, component));
  const [across, up] = [reachOf(xs), reachOf(ys)];
  const chart = await frame(
    PLANE_WIDTH,
    PLANE_HEIGHT,
    { title: cloud.axisTitles[0], span: [-1.06 * across, 1.06 * across] },
    { title: cloud.axisTitles[1], span: [-1.06 * up, 1.06 * up] },
  );
  // Arrows are in steps per pixel. Then, however the axes are stretched, a point's projection on one is in
  // proportion to the row's fitted value.
  const [width, height] = [chart.x(across) - chart.x(0), chart.y(0) - chart.y(up)];
  const arrows = longestArrows(
    names,
    steps[0].map((step) => (step * across) / width),
    steps[1].map((step) => (step * up) / height),
  );
  const reach = reachOf(arrows.flatMap(({ x, y }) => [x / width, y / height])) / 0.72;
  const fitted = arrows.map(({ name, x, y }) => ({
    name,
    x: (x / width / reach) * across,
    y: (y / height / reach) * up,
  }));
  return drawArrows(
    chart,
    "The rows and the columns on PC1 and PC2",
    html`<g class="behind">${specks(chart, cloud, xs, ys)}</g>`,
    fitted,
    numberOf,
    rowLabels(chart, cloud.rowNames ?? [], xs, ys),
  );
}
