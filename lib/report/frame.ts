import { type Html, html } from "./html";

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

export async function frame(width: number, height: number, across: Axis, up: Axis): Promise<Frame> {
  const [{ ticks }, { format: formatter }] = await Promise.all([import("d3-array"), import("d3-format")]);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];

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
  const x = layOut(across, [left, right], across.isCount ? 45 : 80);
  const y = layOut(up, [bottom, top], 55);
  const rule = (isZero: boolean): string => (isZero ? "zero" : "grid");

  const draw = (description: string, marks: Html): Html => html`
<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${description}">
${y.ticks.map(({ at, text, isZero }) => html`<path class="${rule(isZero)}" d="M${left} ${at}H${right}"/><text x="${left - 8}" y="${at + 4}" text-anchor="end">${text}</text>`)}
${x.ticks.map(({ at, text, isZero }) => html`${!across.isCount && html`<path class="${rule(isZero)}" d="M${at} ${top}V${bottom}"/>`}<text x="${at}" y="${bottom + 18}" text-anchor="middle">${text}</text>`)}
<text class="axis" x="${(left + right) / 2}" y="${height - 5}" text-anchor="middle">${across.title}</text>
<text class="axis" transform="translate(13 ${(top + bottom) / 2}) rotate(-90)" text-anchor="middle">${up.title}</text>
${marks}
</svg>`;
  return { x: x.scale, y: y.scale, draw };
}
