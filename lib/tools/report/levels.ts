// The categories' levels, as points among the rows.
import { type AnyEstimator, levelName } from "../../internal";
import { isSparse, type Rows } from "../io/table/rows";
import { shorten, shortenColumn } from "./format";
import { extent, frame } from "./frame";
import { type Html, html } from "./html";
import { placeLabels } from "./labels";
import { type Cloud, PLANE_HEIGHT, PLANE_WIDTH, scoresOn, specks } from "./scatter";

const MOST_POINTS = 30;

/** Each level lies at the mean of its rows, as in FAMD's map. */
export async function levelsSection(model: AnyEstimator, rows: Rows, cloud: Cloud): Promise<Html | false> {
  const { categories, featureNames = [] } = model;
  if (!categories || isSparse(rows)) return false;
  const [xs, ys] = [0, 1].map((component) => scoresOn(cloud.scores, component));
  const names = Object.entries(categories).flatMap(([name, levels]) =>
    levels.map((level) => levelName(name, level)),
  );
  const points = names.flatMap((name) => {
    const column = featureNames.indexOf(name);
    const own = [...xs.keys()].filter((row) => rows.data[row * rows.cols + column] === 1);
    const [x, y] = [xs, ys].map((values) => own.reduce((sum, row) => sum + values[row], 0) / own.length);
    return own.length > 0 ? [{ name, x, y, weight: own.length * (x * x + y * y) }] : [];
  });
  const chart = await frame(
    PLANE_WIDTH,
    PLANE_HEIGHT,
    { title: cloud.axisTitles[0], span: extent(xs, 0.06) },
    { title: cloud.axisTitles[1], span: extent(ys, 0.06) },
  );
  const shown = points
    .sort((a, b) => b.weight - a.weight)
    .slice(0, MOST_POINTS)
    .map(({ name, x, y }) => ({
      name,
      text: shortenColumn(name, 24),
      x: chart.x(x),
      y: chart.y(y),
      angle: 0,
    }));
  const marks = shown.map(
    ({ name, x, y }) =>
      html`<path class="level" d="M${x} ${y - 5}l5 9h-10z"><title>${shorten(name, 200)}</title></path>`,
  );
  const drawing = html`<g class="behind">${specks(chart, cloud, xs, ys)}</g>${marks}${placeLabels(shown, chart.area, 11).marks}`;
  return html`<section id="levels"><h3>Categories <span>PC1 and PC2</span></h3>
<p>Each level lies at the mean of its rows.${points.length > shown.length && ` These are the ${MOST_POINTS} of ${points.length} that weigh most.`}</p>
${chart.draw("The levels among the rows on PC1 and PC2", drawing)}</section>`;
}
