import { type Html, html } from "./html";
import { type Box, textWidth } from "./labels";

export interface Axis {
  title: string;
  /** The values that must be in view. */
  span: readonly [number, number];
  /** A d3-format specifier for the ticks. */
  format?: string;
  /** Whether only whole numbers make sense as ticks. */
  isCount?: boolean;
  hasTicks?: boolean;
}

export interface Frame {
  x(value: number): number;
  y(value: number): number;
  /** Where marks may go. */
  area: Box;
  /** The finished chart: these marks, over the grid and axes. */
  draw(description: string, marks: Html): Html;
}

const MARGIN = { top: 10, right: 14, bottom: 44, left: 62 };

export function extent(values: readonly number[], margin = 0): [number, number] {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const padding = high > low ? margin * (high - low) : Math.abs(low) / 10 || 1;
  return [low - padding, high + padding];
}

/** `textSize` is the largest that the page gives the ticks. */
export async function frame(
  width: number,
  height: number,
  across: Axis,
  up: Axis,
  textSize = 12,
): Promise<Frame> {
  const [{ ticks }, { format: formatter }] = await Promise.all([import("d3-array"), import("d3-format")]);
  const [right, top, bottom] = [width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];

  function layOut(
    { span, format, isCount, hasTicks = true }: Axis,
    range: [number, number],
    spacing: number,
  ) {
    const scale = (value: number): number =>
      range[0] + ((value - span[0]) / (span[1] - span[0])) * (range[1] - range[0]);
    const wanted = Math.max(3, Math.round(Math.abs(range[1] - range[0]) / spacing));
    const magnitude = Math.max(...span.map(Math.abs));
    const label = formatter(format ?? (magnitude >= 1e5 || magnitude < 1e-3 ? ".3~e" : ",.9~r"));
    const values = hasTicks
      ? ticks(...span, wanted).filter((value) => !isCount || Number.isInteger(value))
      : [];
    return {
      scale,
      ticks: values.map((value) => ({ at: scale(value), text: value ? label(value) : "0", isZero: !value })),
    };
  }
  const widest = (labels: { text: string }[]): number =>
    Math.max(0, ...labels.map(({ text }) => textWidth(text, textSize)));
  const y = layOut(up, [bottom, top], 55);
  const left = Math.max(MARGIN.left, 1.3 * textSize + widest(y.ticks) + 10);
  const x = layOut(across, [left, right], across.isCount ? 45 : 80);
  // Long numbers would run into each other, or off the edge.
  const room = widest(x.ticks);
  const stride = x.ticks.length > 1 ? Math.ceil((room + 4) / (x.ticks[1].at - x.ticks[0].at)) : 1;
  const hasRoom = (index: number): boolean =>
    index % stride === 0 && x.ticks[index].at + textWidth(x.ticks[index].text, textSize) / 2 <= width;
  const rule = (isZero: boolean): string => (isZero ? "zero" : "grid");

  const draw = (description: string, marks: Html): Html => html`
<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${description}">
${y.ticks.map(({ at, text, isZero }) => html`<path class="${rule(isZero)}" d="M${left} ${at}H${right}"/><text x="${left - 8}" y="${at + 4}" text-anchor="end">${text}</text>`)}
${x.ticks.map(({ at, text, isZero }, index) => html`${!across.isCount && html`<path class="${rule(isZero)}" d="M${at} ${top}V${bottom}"/>`}${hasRoom(index) && html`<text x="${at}" y="${bottom + 18}" text-anchor="middle">${text}</text>`}`)}
<text class="axis" x="${(left + right) / 2}" y="${height - 5}" text-anchor="middle">${across.title}</text>
<text class="axis" transform="translate(${textSize + 1} ${(top + bottom) / 2}) rotate(-90)" text-anchor="middle">${up.title}</text>
${marks}
</svg>`;
  return { x: x.scale, y: y.scale, area: { left, right: width, top: 0, bottom }, draw };
}

/** About the origin, with the same scale on both axes, and at least `reach` in view each way. */
export async function squareFrame(
  width: number,
  height: number,
  across: string,
  up: string,
  reach: number,
): Promise<Frame> {
  const withSpan = (half: number): Promise<Frame> =>
    frame(width, height, { title: across, span: [-half, half] }, { title: up, span: [-reach, reach] });
  // The margin depends on the ticks, so only a first layout tells the shape.
  const { x, y } = await withSpan(reach);
  return withSpan((reach * (x(reach) - x(0))) / (y(0) - y(reach)));
}
