import { percent } from "./format";
import { extent, type Frame, frame } from "./frame";
import { type Html, html } from "./html";

const SIDE_WIDTH = 400;
const SIDE_HEIGHT = 232;
const MAX_LINE_POINTS = 400;
export const MAX_BARS = 64;

/** A line through values that belong at 1, 2, 3 and so on, thinned if there are very many. */
function line({ x, y }: Frame, values: readonly number[]): Html {
  const stride = Math.ceil(values.length / MAX_LINE_POINTS);
  const shown = [...values.keys()].filter((index) => index % stride === 0 || index === values.length - 1);
  const dots = values.length <= 32 ? shown : shown.slice(-1);
  return html`<polyline class="line" points="${shown.map((index) => html`${x(index + 1)},${y(values[index])} `)}"/>
${dots.map((index) => html`<circle class="dot" cx="${x(index + 1)}" cy="${y(values[index])}" r="3"/>`)}`;
}

export function runningSums(values: readonly number[]): number[] {
  const sums: number[] = [];
  for (const value of values) sums.push((sums.at(-1) ?? 0) + value);
  return sums;
}

/** Each component's share as a bar, their running sum as a line, or both. */
export async function screeChart(
  shares: readonly number[],
  quantity: string,
  shown: "each" | "sum" | "both",
): Promise<Html> {
  const running = runningSums(shares);
  const bars = shown === "sum" ? [] : shares.slice(0, MAX_BARS);
  const highest = Math.max(0.01, ...bars, shown === "each" ? 0 : running[running.length - 1]);
  const chart = await frame(
    SIDE_WIDTH,
    SIDE_HEIGHT,
    {
      title: shown === "sum" ? "Components kept" : "Component",
      span: [0.4, (bars.length || shares.length) + 0.6],
      isCount: true,
    },
    { title: `Share of ${quantity}`, span: [0, shown === "sum" ? 1.02 : 1.18 * highest], format: "~%" },
  );
  const { x, y } = chart;
  const width = Math.min(56, 0.76 * (x(2) - x(1)));
  const marks = bars.map((share, index) => {
    const roof = y(Math.max(0, share));
    return html`<rect class="bar" x="${x(index + 1) - width / 2}" y="${roof}" width="${width}" height="${y(0) - roof}"><title>PC${index + 1}: ${percent(share)}; ${percent(running[index])} so far</title></rect>
${bars.length <= 6 && html`<text x="${x(index + 1)}" y="${roof - 8}" text-anchor="middle">${percent(share)}</text>`}`;
  });
  return chart.draw(
    `Share of ${quantity} explained, by component`,
    html`${marks}${shown !== "each" && line(chart, running)}`,
  );
}

export async function convergenceChart(boundsPerRow: readonly number[]): Promise<Html> {
  const chart = await frame(
    SIDE_WIDTH,
    SIDE_HEIGHT,
    { title: "Iteration", span: [0.4, boundsPerRow.length + 0.6], isCount: true },
    { title: "Bound per row", span: extent(boundsPerRow, 0.1) },
  );
  return chart.draw("The lower bound after each iteration", line(chart, boundsPerRow));
}
