import { PcaError } from "../../lib/errors";
import { rowOf } from "./data";

const { abs } = Math;

export function sum(values) {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function dot(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

/** Compares arrays or matrices. `tolerance` is absolute: a number, or a function of the index. NaN fails. */
export function expectClose(actual, expected, tolerance, label = "values") {
  if (expected.data) expectShape(actual, expected.rows, expected.cols);
  const [got, wanted] = [actual.data ?? actual, expected.data ?? expected];
  expect({ label, length: got.length }).toEqual({ label, length: wanted.length });
  for (let i = 0; i < wanted.length; i++) {
    const allowed = typeof tolerance === "number" ? tolerance : tolerance(i);
    const error = abs(got[i] - wanted[i]);
    if (!(error <= allowed)) {
      throw new Error(`${label}[${i}] is ${got[i]}, not ${wanted[i]}: off by ${error}, allowed ${allowed}`);
    }
  }
}

export function expectRelative(actual, expected, tolerance, label = "values") {
  expectClose(actual, expected, (i) => tolerance * abs(expected[i]), label);
}

export function expectShape(matrix, rows, cols) {
  expect([matrix.rows, matrix.cols, matrix.data.length]).toEqual([rows, cols, rows * cols]);
}

export function expectFinite(...arrays) {
  expect(arrays.map((array) => (array.data ?? array).every(Number.isFinite))).not.toContain(false);
}

/** The dot products of a matrix's rows, as nested arrays. */
export function rowProducts(matrix) {
  const rows = Array.from({ length: matrix.rows }, (_, row) => rowOf(matrix, row));
  return rows.map((a) => rows.map((b) => dot(a, b)));
}

export function expectOrthonormal(components, tolerance = 1e-10) {
  const products = rowProducts(components);
  const identity = products.flatMap((row, i) => row.map((_, j) => Number(i === j)));
  expectClose(products.flat(), identity, tolerance, "products of components");
}

export function expectLargestEntriesPositive(components) {
  for (let j = 0; j < components.rows; j++) {
    const row = rowOf(components, j);
    expect(Math.max(...row)).toBeGreaterThanOrEqual(-Math.min(...row) * (1 - 1e-6));
  }
}

export function expectFalling(values) {
  expect([...values]).toEqual([...values].sort((a, b) => b - a));
}

/** A bound is a sum over every cell, so it may dip by that sum's rounding and no more. */
export function expectNeverFalls(bounds) {
  expect(bounds.length).toBeGreaterThan(0);
  expectFinite(bounds);
  const falls = [...bounds].flatMap((bound, i) =>
    bound < bounds[i - 1] - 1e-11 * (1 + abs(bound))
      ? [{ iteration: i, from: bounds[i - 1], to: bound }]
      : [],
  );
  expect(falls).toEqual([]);
}

/** Where an option and the data disagree, either may be called the wrong one. */
export const MISMATCH = expect.stringMatching(/^ERR_INVALID_(OPTION|INPUT)$/);

/** Matches a number in a message, but not as part of a longer one. */
function numberPattern(value) {
  return new RegExp(`(?<![\\d.])${String(value).replace(".", "\\.")}(?!\\.?\\d)`);
}

/** Expects `action` to throw or reject with this code, these properties and a message that `mentions` these. */
export async function expectError(action, code, { mentions = [], ...properties } = {}) {
  const error = await (async () => action())().then(
    () => new Error("Nothing was thrown"),
    (reason) => reason,
  );
  if (!(error instanceof PcaError)) throw new Error(`Expected a PcaError ${code}. ${error?.stack ?? error}`);
  expect({ ...error, message: error.message }).toMatchObject({ code, message: error.message, ...properties });
  for (const part of mentions)
    expect(error.message).toMatch(typeof part === "number" ? numberPattern(part) : part);
}
