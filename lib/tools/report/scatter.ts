// The rows, on a plane of two components.
import type { Matrix } from "../../internal";
import { ellipse } from "./ellipse";
import { count, shorten } from "./format";
import { extent, type Frame, frame } from "./frame";
import type { Group } from "./groups";
import { type Html, html } from "./html";
import { type Label, placeLabels, textWidth } from "./labels";

export interface Cloud {
  scores: Matrix;
  groups: readonly Group[];
  /** One for each of the first components. */
  axisTitles: readonly string[];
  rowNames?: readonly string[];
}

/** The components that run across and up. */
export type Plane = readonly [number, number];

const MAIN_WIDTH = 680;
/** The size of the main chart's ticks on a phone, where the chart is drawn at half its size. */
const PHONE_TEXT = 17;
export const PLANE_WIDTH = 460;
export const PLANE_HEIGHT = 420;

export function scoresOn({ data, rows, cols }: Matrix, component: number): number[] {
  return Array.from({ length: rows }, (_, row) => data[row * cols + component]);
}

/** One path for each group takes a sixth of the bytes of a circle for each row. */
export function specks({ x, y }: Frame, { groups }: Cloud, xs: number[], ys: number[]): Html {
  const width = xs.length > 2500 ? 3 : xs.length > 600 ? 4 : 6;
  return html`${groups.map(({ rows }, index) => {
    const spots = new Set(rows.map((row) => `M${Math.round(x(xs[row]))} ${Math.round(y(ys[row]))}h0`));
    return html`<path class="specks g${index}" stroke-width="${width}" d="${[...spots]}"/>`;
  })}`;
}

/** Of each group, and empty where it gets none. */
export function ellipsesOn({ scores, groups }: Cloud, plane: Plane): [number, number][][] {
  if (scores.cols < 2) return [];
  const [xs, ys] = plane.map((component) => scoresOn(scores, component));
  return groups.map(({ rows, isCategory }) =>
    isCategory
      ? ellipse(
          rows.map((row) => xs[row]),
          rows.map((row) => ys[row]),
        )
      : [],
  );
}

/** The inner svg cuts them off at the axes. */
function drawEllipses({ x, y, area }: Frame, outlines: [number, number][][]): Html {
  const { left, top, right, bottom } = area;
  const [width, height] = [right - left, bottom - top];
  return html`<svg x="${left}" y="${top}" width="${width}" height="${height}" viewBox="${left} ${top} ${width} ${height}">${outlines.map(
    (outline, index) =>
      outline.length > 0 &&
      html`<polygon class="ellipse g${index}" points="${outline.map(([a, b]) => html`${x(a)},${y(b)} `)}"/>`,
  )}</svg>`;
}

/** The ellipses are in full view, unless names need the room. */
function spanOf({ rowNames }: Cloud, values: number[], outlines: [number, number][][], axis: 0 | 1) {
  if (rowNames) return extent(values, 0.1);
  return extent([...values, ...outlines.flat().map((corner) => corner[axis])], 0.04);
}

export function rowLabels({ x, y }: Frame, names: readonly string[], xs: number[], ys: number[]): Label[] {
  return names
    .map((name, row) => ({ text: shorten(name, 20), x: x(xs[row]), y: y(ys[row]), angle: 0 }))
    .filter(({ text }) => text !== "");
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1];

/** Names on the clouds spare the reader from telling colours apart, unless the clouds lie on one another. */
function nameClouds(
  chart: Frame,
  groups: readonly Group[],
  xs: number[],
  ys: number[],
  size: number,
): Html[] {
  const { left, right, top, bottom } = chart.area;
  const names = groups
    .map(({ name, rows }, index) => {
      const text = shorten(name, 20);
      // Bold is wider.
      const halfWidth = 0.58 * textWidth(text, size) + 1;
      const x = chart.x(median(rows.map((row) => xs[row])));
      const y = chart.y(median(rows.map((row) => ys[row])));
      return {
        index,
        text,
        halfWidth,
        x: Math.min(Math.max(x, left + halfWidth), right - halfWidth),
        y: Math.min(Math.max(y, top + size / 2), bottom - size / 2),
      };
    })
    .filter(({ index }) => groups[index].rows.length >= 5);
  const clear = names.filter((a) =>
    names.every(
      (b) => a === b || Math.abs(a.y - b.y) >= 1.2 * size || Math.abs(a.x - b.x) >= a.halfWidth + b.halfWidth,
    ),
  );
  if (groups.length < 2 || 2 * clear.length < names.length) return [];
  return clear.map(
    ({ index, text, x, y }) =>
      html`<text class="name g${index}" style="--size:${size}px" x="${x}" y="${y + size / 3}">${text}</text>`,
  );
}

/** The first two components. `describe` gives what a point says when pointed at. */
export async function mainScatter(cloud: Cloud, describe: (row: number) => string): Promise<Html> {
  const { scores, groups, axisTitles, rowNames } = cloud;
  const { rows, cols } = scores;
  const groupOf = new Array<number>(rows);
  for (const [index, group] of groups.entries()) for (const row of group.rows) groupOf[row] = index;
  const xs = scoresOn(scores, 0);
  // With one component, each group has a band, across which the golden ratio spreads its points.
  const ys =
    cols > 1 ? scoresOn(scores, 1) : groupOf.map((group, row) => 0.6 * ((row * 0.618034) % 1) - group);
  const outlines = ellipsesOn(cloud, [0, 1]);
  const chart = await frame(
    MAIN_WIDTH,
    530,
    { title: axisTitles[0], span: spanOf(cloud, xs, outlines, 0) },
    {
      title: axisTitles[1] ?? "",
      span: cols > 1 ? spanOf(cloud, ys, outlines, 1) : extent(ys, 0.2),
      hasTicks: cols > 1,
    },
    PHONE_TEXT,
  );

  // Drawn in a scattered order, so that no group lies wholly on top of another.
  const order = [...xs.keys()].sort((a, b) => ((a * 0.754878) % 1) - ((b * 0.754878) % 1));
  const radius = rows > 2500 ? 2.3 : rows > 600 ? 3 : 4.2;
  const points = order.map((row) => {
    const title = describe(row);
    return html`<circle class="g${groupOf[row]}" cx="${chart.x(xs[row])}" cy="${chart.y(ys[row])}" r="${radius}">${title && html`<title>${title}</title>`}</circle>`;
  });
  const names = (rowSize: number, cloudSize: number) =>
    rowNames
      ? placeLabels(rowLabels(chart, rowNames, xs, ys), chart.area, rowSize).marks
      : nameClouds(chart, groups, xs, ys, cloudSize);

  return chart.draw(
    `The scores of ${count(rows)} rows`,
    html`${drawEllipses(chart, outlines)}<g class="points">${points}</g>
<g class="on-desk">${names(12, 15)}</g><g class="on-phone">${names(PHONE_TEXT, 22)}</g>`,
  );
}

export async function planeScatter(cloud: Cloud, plane: Plane): Promise<Html> {
  const { scores, axisTitles, rowNames } = cloud;
  const [xs, ys] = plane.map((component) => scoresOn(scores, component));
  const outlines = ellipsesOn(cloud, plane);
  const chart = await frame(
    PLANE_WIDTH,
    PLANE_HEIGHT,
    { title: axisTitles[plane[0]], span: spanOf(cloud, xs, outlines, 0) },
    { title: axisTitles[plane[1]], span: spanOf(cloud, ys, outlines, 1) },
  );
  return chart.draw(
    `The scores on PC${plane[0] + 1} and PC${plane[1] + 1}`,
    html`${drawEllipses(chart, outlines)}${specks(chart, cloud, xs, ys)}${rowNames && placeLabels(rowLabels(chart, rowNames, xs, ys), chart.area, 10).marks}`,
  );
}
