export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

/** With a true minus sign, and none on what rounds to zero. */
export function decimals(value: number, digits: number): string {
  return Number(value.toFixed(digits)).toFixed(digits).replace("-", "−");
}

export function significant(value: number, digits = 4): string {
  if (value !== 0 && (value < 1e-4 || value >= 1e9)) return value.toExponential(digits - 1);
  return value >= 10 ** (digits - 1) ? count(Math.round(value)) : value.toPrecision(digits);
}

export function count(value: number): string {
  return value.toLocaleString("en-US");
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function shorten(text: string, length: number): string {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

/** Of a column, which may be `name=level`. The level is what tells it from its neighbours. */
export function shortenColumn(name: string, length: number): string {
  const at = name.indexOf("=");
  if (at < 0 || name.length <= length) return shorten(name, length);
  const level = shorten(name.slice(at), Math.max(Math.ceil(length / 2), length - at));
  return shorten(name.slice(0, at), length - [...level].length) + level;
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.ceil(1000 * seconds)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}
