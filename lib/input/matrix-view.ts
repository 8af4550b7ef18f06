// Tells apart the forms of matrix that callers pass, and puts each behind one interface.
import { invalidInput, show } from "../errors";
import { cellsOfTensor } from "./cells";
import { matchColumns } from "./columns";
import { RowList } from "./row-list";
import { looksSparse, viewSparse } from "./sparse-forms";
import { layoutOf, Strided } from "./strided";
import { isList, isObject, type MatrixView, type Place, shapeOf } from "./view";

export { isFloatArray, type MatrixView } from "./view";

/** A flat list of cells. */
function isRow(value: unknown): value is ArrayLike<unknown> {
  return isList(value) && !isObject(value[0]);
}

/** Whether this is one matrix, and not a list or stream of them. */
export function isMatrixLike(value: unknown): boolean {
  if (Array.isArray(value)) return !isObject(value[0]) || isRow(value[0]);
  return (
    !isObject(value) ||
    isList(value) ||
    "data" in value ||
    !(Symbol.iterator in value || Symbol.asyncIterator in value)
  );
}

function viewTensor(input: Record<string, unknown>, place: Place, mayBeFlat = false): MatrixView {
  if (looksSparse(input)) return viewSparse(input, place);
  const cells = cellsOfTensor(input);
  if (!cells) {
    throw invalidInput(
      `Expected { data, rows, cols } with a typed array as data, an array of rows, or a tensor, but got ${show(input)}.`,
    );
  }
  const [rows, cols] = shapeOf(input, mayBeFlat);
  const layout = layoutOf(input, cells.length, rows, cols);
  layout.columns = matchColumns(input.columns, cols, place);
  return new Strided(cells, rows, layout.columns?.length ?? cols, layout);
}

export function viewMatrix(input: unknown, place: Place): MatrixView {
  if (Array.isArray(input) && (input.length === 0 || isList(input[0]))) return new RowList(input, place);
  if (isRow(input)) {
    throw invalidInput(
      `Expected a matrix, but got a flat list of ${input.length} values. Pass { data, rows, cols }, or [row] for one row.`,
    );
  }
  if (isObject(input)) return viewTensor(input, place);
  const hint = typeof input === "string" ? ' To fit a file, pass read(path) from "pca-native/io".' : "";
  throw invalidInput(
    `Expected { data, rows, cols }, an array of rows or a tensor, but got ${show(input)}.${hint}`,
  );
}

/** A stream's item, which may also be one row. */
export function viewItem(item: unknown, place: Place): MatrixView {
  return isRow(item) && item.length > 0 ? new RowList([item], place) : viewMatrix(item, place);
}

/** A flat list, a tensor that may have one dimension, or the entries of a row of `cols`. Undefined for anything else. */
export function viewRow(row: unknown, cols: number, place: Place): MatrixView | undefined {
  if (isRow(row)) return new RowList([row], place);
  if (!isObject(row)) return undefined;
  if (isList(row.indices) && !("indptr" in row)) {
    return viewSparse({ rows: 1, cols, ...row, format: "csr", indptr: [0, row.indices.length] }, place);
  }
  return "data" in row || looksSparse(row) ? viewTensor(row, place, true) : undefined;
}
