// CSR and triplets, checked and brought to compressed rows.
import { invalidInput, type PcaError, show } from "../errors";
import type { Absent } from "../native/arrays";
import { allocate } from "../native/resources";
import { matchColumns } from "./columns";
import { countingSort } from "./counting-sort";
import { type NumberList, numberList } from "./number-list";
import { type Compressed, ENTRIES_PER_STEP, isIndexBelow, refuseIndex, SparseView } from "./sparse-view";
import { isList, type Place, shapeOf } from "./view";

const SPARSE_FIELDS = ["indices", "indptr", "rowPtr", "colPtr", "_ptr", "nnz"];
/** What other libraries call `data`. */
const VALUE_FIELDS = ["values", "value", "vals", "val"];
const ADVICE = "Pass the rows as a stream of smaller matrices.";

export const looksSparse = (input: Record<string, unknown>): boolean =>
  SPARSE_FIELDS.some((field) => field in input) ||
  (isList(input.row) && isList(input.col)) ||
  /^(csr|csc|coo)$/i.test(String(input.format));

/** visit(values, first) for each run of the list, with a step after each. */
function* inRuns(list: NumberList, visit: (values: Float64Array, first: number) => void): Generator<void> {
  for (let first = 0; first < list.length; first += ENTRIES_PER_STEP) {
    visit(list.read(first, Math.min(ENTRIES_PER_STEP, list.length - first)), first);
    yield;
  }
}

function* checkPointers(
  indptr: NumberList,
  entries: number,
  { firstRow }: Place,
): Generator<void, Float64Array> {
  const starts = allocate(Float64Array, indptr.length, ADVICE);
  const refuse = (at: number, expected: string): PcaError => {
    const row = firstRow + Math.max(at - 1, 0);
    return invalidInput(`indptr[${at}], at row ${row}, is ${starts[at]}, but must be ${expected}.`, { row });
  };
  yield* inRuns(indptr, (values, first) => {
    starts.set(values, first);
    if (starts[0] !== 0) throw refuse(0, "0");
    for (let at = Math.max(first, 1); at < first + values.length; at++) {
      if (isIndexBelow(starts[at], entries + 1) && starts[at] >= starts[at - 1]) continue;
      throw refuse(at, `a whole number from the one before it, ${starts[at - 1]}, to the ${entries} entries`);
    }
  });
  if (starts.at(-1) !== entries) throw refuse(starts.length - 1, `the number of entries, ${entries}`);
  return starts;
}

/** A counting sort, which keeps the order within each row. */
function* sortIntoRows(
  [row, col]: NumberList[],
  data: NumberList | undefined,
  [rows, cols]: number[],
  { firstRow }: Place,
): Generator<void, Compressed> {
  const rowOf = allocate(Int32Array, row.length, ADVICE);
  const starts = allocate(Float64Array, rows + 2, ADVICE);
  const columns = allocate(Int32Array, row.length, ADVICE);
  const values = data && allocate(Float64Array, row.length, ADVICE);
  yield* countingSort(starts, {
    length: row.length,
    count(counts, first, end) {
      const indices = row.read(first, end - first);
      for (let i = 0; i < indices.length; i++) {
        if (!isIndexBelow(indices[i], rows)) throw refuseIndex(`row[${first + i}]`, indices[i], rows, "rows");
        rowOf[first + i] = indices[i];
        counts[indices[i]]++;
      }
    },
    place(next, first, end) {
      const indices = col.read(first, end - first);
      const given = data?.read(first, end - first);
      for (let i = 0; i < indices.length; i++) {
        const at = rowOf[first + i];
        if (!isIndexBelow(indices[i], cols))
          throw refuseIndex(`col[${first + i}]`, indices[i], cols, "columns", firstRow + at);
        const to = next[at]++;
        columns[to] = indices[i];
        if (values && given) values[to] = given[i];
      }
    },
  });
  return { starts, indices: numberList("col", columns), data: values && numberList("data", values) };
}

function absentOf(input: Record<string, unknown>, place: Place): Absent {
  const { absent = place.absent ?? "zero" } = input;
  if (absent === "missing" && input.hasSums) {
    throw invalidInput(
      'The file had two entries for one cell, which were added up, but cannot be under absent: "missing". ' +
        "Read it with that option to find them, and keep one.",
    );
  }
  if (absent === "zero" || absent === "missing") return absent;
  throw invalidInput(`A sparse matrix's absent must be "zero" or "missing", but is ${show(absent)}.`);
}

export function viewSparse(input: Record<string, unknown>, place: Place): SparseView {
  const { format, type, dtype } = input;
  if (format !== "csr" && format !== "coo") {
    throw invalidInput(
      `A sparse matrix's format must be "csr", with indices and indptr, or "coo", with row and col, but is ${show(format)}.`,
    );
  }
  const [rows, cols] = shapeOf(input, false);
  const indexName = format === "csr" ? "indices" : "col";
  const indices = numberList(indexName, input[indexName]);
  const entries = indices.length;
  const listOf = (name: string, length: number, why: string, tensor?: object): NumberList => {
    const list = numberList(name, input[name], tensor);
    if (list.length === length) return list;
    throw invalidInput(`${name} has ${list.length} values, but needs ${length}: ${why}.`);
  };
  const asIndices = `as many as ${indexName}`;
  const misnamed = input.data == null && VALUE_FIELDS.find((field) => isList(input[field]));
  if (misnamed) {
    throw invalidInput(
      `The sparse input has ${misnamed} but no data, so every entry would be 1. Name it data.`,
    );
  }
  const data = input.data == null ? undefined : listOf("data", entries, asIndices, { type, dtype });
  const byRow =
    format === "csr"
      ? listOf("indptr", rows + 1, "one more than the rows")
      : listOf("row", entries, asIndices);
  function* compress(): Generator<void, Compressed> {
    if (format === "coo") return yield* sortIntoRows([byRow, indices], data, [rows, cols], place);
    return { starts: yield* checkPointers(byRow, entries, place), indices, data };
  }
  const columns = matchColumns(input.columns, cols, place, true);
  const form = { rows, cols, entries, absent: absentOf(input, place), type: data?.type ?? "float64" };
  return new SparseView(form, compress, place, columns);
}
