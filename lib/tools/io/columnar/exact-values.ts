// Decimals and timestamps with more digits than a number or a Date holds. Those become text, so that ids stay distinct.

/** `units` × 10^-`scale`: a number if that keeps every digit. */
export function decimalValue(units: bigint, scale: number): number | string {
  // No real type has such a scale, and its zeros would fill the heap.
  if (Math.abs(scale) > 1000) return Number(`${units}e${-scale}`);
  const digits = `${units < 0n ? -units : units}${"0".repeat(Math.max(0, -scale))}`.padStart(scale + 1, "0");
  const point = digits.length - Math.max(0, scale);
  const [whole, fraction] = [digits.slice(0, point), digits.slice(point).replace(/0+$/, "")];
  const text = `${units < 0n ? "-" : ""}${whole}${fraction && "."}${fraction}`;
  return (whole + fraction).replace(/^0+/, "").length <= 15 ? Number(text) : text;
}

/** The time so many nanoseconds after 1970: a Date if they are whole milliseconds. */
export function timeValue(nanoseconds: bigint): Date | string {
  const rest = ((nanoseconds % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const date = new Date(Number((nanoseconds - rest) / 1_000_000n));
  if (rest === 0n || Number.isNaN(date.getTime())) return date;
  return `${date.toISOString().slice(0, -1)}${String(rest).padStart(6, "0").replace(/000$/, "")}Z`;
}
