import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { toRows } from "../../lib/input/to-rows";
import { readTable } from "../../lib/tools/io";

export const fixture = (name) => join(__dirname, "fixtures", name);

/** A folder that lasts as long as the test file. `save` writes into it and gives the path. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "pca-native-test-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const save = (content, name = "table.csv") => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  return { folder, save };
}

/** A file's table as plain values, with all that was said while reading it. */
export async function contentsOf(path, options = {}) {
  const notices = [];
  const table = await readTable(path, { ...options, onNotice: (notice) => notices.push(notice) });
  return { rows: cellsOf(table), columns: table.columns, labels: table.labels, notices: notices.join("\n") };
}

export const germanExcel = (csv) =>
  `\ufeff${csv.replaceAll(",", ";").replaceAll(".", ",").replaceAll("\n", "\r\n")}`;

/** The cells of a table in either layout. */
export function cellsOf(table) {
  if (!table.indptr) return toRows(table);
  return Array.from({ length: table.rows }, (_, row) => {
    const cells = new Array(table.cols).fill(table.absent === "missing" ? Number.NaN : 0);
    for (let entry = table.indptr[row]; entry < table.indptr[row + 1]; entry++)
      cells[table.indices[entry]] = table.data[entry];
    return cells;
  });
}
