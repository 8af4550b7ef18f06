// A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe comes first.

/** What is written with an apostrophe. A signed number is only a number. Text that has apostrophes already gets one more. */
export const FORMULA = /^(?![-+]\d+([.,]\d+)?([eE][-+]?\d+)?$)'*(\s*[-+=@＝＋－＠]|[\t\r])/;

export const withoutEscape = (cell: string): string =>
  cell[0] === "'" && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell;
