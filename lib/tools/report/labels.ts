// Places names beside their marks, clear of each other. The page has no script, so widths are estimated.
import { type Html, html } from "./html";

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export interface Label {
  text: string;
  x: number;
  y: number;
  /** The side of the mark to try first, in radians clockwise from the right. */
  angle: number;
  /** Where the arrow that ends at the mark begins. Names keep off arrows. */
  tail?: { x: number; y: number };
  /** It is paler, and takes only what room the others leave beside its mark. */
  isMinor?: boolean;
}

const MARK_RADIUS = 4;
/** From the mark, in heights of the text. Past the first, a line leads to the name. */
const DISTANCES = [0, 0.9, 1.8, 2.8, 4, 5.2, 6.5, 8, 10, 12];
const TURNS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7, 8].map((step) => (step * Math.PI) / 8);

/** That of DejaVu Sans, the widest of the usual system fonts. */
export function textWidth(text: string, size: number): number {
  const ems = (character: string): number => {
    if (/[ijlI.,:;'|/ ]/.test(character)) return 0.32;
    if (/[frt()-]/.test(character)) return 0.42;
    if (/[mwMW%@…жмшщыюфЖМШЩЫЮФ]/.test(character)) return 1;
    if (character >= "\u2e80") return character.length > 1 ? 1.3 : 1.05;
    return /[\p{Lu}\p{S}#&]/u.test(character) ? 0.8 : 0.64;
  };
  return size * [...text].reduce((sum, character) => sum + ems(character), 0);
}

const overlap = (a: Box, b: Box): boolean =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const around = (x: number, y: number, radius: number): Box => ({
  left: x - radius,
  right: x + radius,
  top: y - radius,
  bottom: y + radius,
});

/** A line, as a chain of dots for names to keep off. */
function dotsBetween(from: { x: number; y: number }, to: { x: number; y: number }): Box[] {
  const steps = Math.floor(Math.hypot(to.x - from.x, to.y - from.y) / 6);
  return Array.from({ length: steps }, (_, step) =>
    around(from.x + ((to.x - from.x) * step) / steps, from.y + ((to.y - from.y) * step) / steps, 0.5),
  );
}

function placeAt({ x, y }: Label, width: number, size: number, angle: number, distance: number) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const reach = MARK_RADIUS + 2 + distance * size;
  const end = { x: x + reach * cos, y: y + reach * sin };
  const side = Math.abs(cos) < 0.2 ? 0 : Math.sign(cos);
  const left = end.x + ((side - 1) * width) / 2 - side * 2;
  const middle = end.y + 0.6 * size * (side ? sin : Math.sign(sin));
  const box = { left, right: left + width, top: middle - 0.6 * size, bottom: middle + 0.6 * size };
  const trail = distance > 0 ? dotsBetween({ x, y }, end) : [];
  return { box, trail, end, middle, anchor: ["end", "middle", "start"][side + 1] };
}

const isInside = (box: Box, area: Box): boolean =>
  box.left >= area.left && box.right <= area.right && box.top >= area.top && box.bottom <= area.bottom;

const gap = ({ left, top, right, bottom }: Box, { x, y }: Label): number =>
  Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));

const isClear = (box: Box, others: readonly Box[]): boolean => !others.some((other) => overlap(box, other));

/** Nearest first. Turning from the wanted side counts as a little distance. */
const OFFSETS = DISTANCES.flatMap((distance) => TURNS.map((turn) => ({ distance, turn }))).sort(
  (a, b) => a.distance - b.distance + 0.25 * (Math.abs(a.turn) - Math.abs(b.turn)),
);

/**
 * The most crowded marks choose first, and a name that finds no room is left out. An arrow means nothing without its
 * name, so it gets its `numberOf` instead, and is among the `keyed`.
 */
export function placeLabels<L extends Label>(
  labels: readonly L[],
  area: Box,
  size: number,
  numberOf: (label: L) => number = () => 0,
): { marks: Html; keyed: L[] } {
  const crowd = ({ x, y }: Label): number =>
    labels.reduce((sum, other) => sum + 1 / (size + Math.hypot((other.x - x) / 2, other.y - y)), 0);
  const lines = labels.flatMap((label) => (label.tail ? dotsBetween(label.tail, label) : []));
  const names: Box[] = [];
  const [leaders, texts]: Html[][] = [[], []];

  /** Whether it found room within this distance, and this turn from the wanted side. */
  function place(label: Label, text: string, farthest: number, widest = Math.PI, avoided = names): boolean {
    // The spare width keeps two numbers from reading as one.
    const width = textWidth(text, size) + (label.tail ? 7 : 4);
    const marks = labels
      .filter((other) => other !== label && (label.isMinor || !other.isMinor))
      .map(({ x, y }) => around(x, y, MARK_RADIUS));
    // Nearer to another arrow's tip, a name would be taken for that one's. A number has to go somewhere.
    const rivals = label.tail && text === label.text ? labels.filter(({ tail }) => tail) : [];
    const found = OFFSETS.filter(({ distance, turn }) => distance <= farthest && Math.abs(turn) <= widest)
      .map(({ distance, turn }) => placeAt(label, width, size, label.angle + turn, distance))
      .find(
        ({ box, trail }) =>
          isInside(box, area) &&
          rivals.every((rival) => gap(box, rival) >= gap(box, label)) &&
          [names, lines, marks].every((others) => isClear(box, others)) &&
          trail.every((dot) => isClear(dot, avoided)),
      );
    if (!found) return false;
    const { box, trail, end, middle, anchor } = found;
    names.push(box);
    lines.push(...trail);
    if (trail.length > 0) leaders.push(html`M${label.x} ${label.y}L${end.x} ${end.y}`);
    texts.push(
      html`<text${label.isMinor && html` class="minor"`} x="${end.x}" y="${middle + 0.35 * size}" text-anchor="${anchor}">${text}</text>`,
    );
    return true;
  }

  const keyed: L[] = [];
  for (const label of labels.toSorted(
    (a, b) => Number(!b.isMinor) - Number(!a.isMinor) || crowd(b) - crowd(a),
  )) {
    if (!label.tail) {
      place(label, label.text, label.isMinor ? 0 : Number.MAX_VALUE);
      continue;
    }
    // Among many tips, a name would hide the way to the others.
    const isHemmedIn =
      labels.filter(({ tail, x, y }) => tail && Math.hypot(x - label.x, y - label.y) < 2 * size).length > 2;
    if (!isHemmedIn && place(label, label.text, 1.8, 0.7 * Math.PI)) continue;
    const number = String(numberOf(label));
    // As a last resort, its leading line may cross names.
    if (place(label, number, Number.MAX_VALUE) || place(label, number, Number.MAX_VALUE, Math.PI, []))
      keyed.push(label);
  }
  return {
    marks: html`<g class="labels" style="--size:${size}px"><path d="${leaders}"/>${texts}</g>`,
    keyed,
  };
}
