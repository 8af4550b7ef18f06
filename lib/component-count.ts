// nComponents against the data's shape.
import { PcaError } from "./errors";
import { invalidInput } from "./table";

export function checkComponentsFitColumns(nComponents: number | undefined, cols: number): void {
  if (nComponents === undefined || nComponents <= cols) return;
  throw new PcaError(
    "ERR_INVALID_OPTION",
    `nComponents is ${nComponents}, but the data has only ${cols} columns. Lower nComponents.`,
  );
}

export function checkComponentsFitRows(nComponents: number | undefined, rows: number): void {
  if (rows < 2) throw invalidInput(`The data has ${rows} row, but a fit needs at least 2.`);
  if (nComponents === undefined || nComponents <= rows) return;
  throw invalidInput(
    `nComponents is ${nComponents}, but the data has only ${rows} rows. Lower nComponents or add rows.`,
  );
}
