// A matrix whose cells lie in one typed array.
import { invalidInput, show } from "../errors";
import { CELL_TYPES, fitsFloat32, type StridedCells } from "../native/arrays";
import { type Cells, isHalf } from "./cells";
import { isList, MatrixView } from "./view";

/** Cell (i, j) is data[offset + i * rowStep + j * colStep]. */
interface Layout {
  offset: number;
  rowStep: number;
  colStep: number;
  /** Where given, columns[j] stands for j. */
  columns?: Int32Array;
}

export class Strided extends MatrixView {
  override readonly isLasting = true;
  readonly #type: number;

  constructor(
    private readonly cells: Cells,
    readonly rows: number,
    readonly cols: number,
    private readonly layout: Layout,
  ) {
    super();
    this.#type = CELL_TYPES.indexOf(cells.type);
  }

  hasFloat32Rows(): boolean {
    return this.cells.type === "float32" || isHalf(this.cells.type);
  }

  override fitsFloat32(): boolean {
    return fitsFloat32(this.cells.type);
  }

  run(first: number, rows: number): { rows: number; cells: StridedCells } {
    const { offset, rowStep, colStep, columns } = this.layout;
    return {
      rows,
      cells: [
        this.cells.data,
        rows,
        this.cols,
        this.#type,
        offset + first * rowStep,
        rowStep,
        colStep,
        columns,
      ],
    };
  }
}

export function layoutOf(input: Record<string, unknown>, length: number, rows: number, cols: number): Layout {
  const stride = [input.stride, input.strides].find((value) => value != null && typeof value !== "function");
  const natural = input.fortranOrder ? [1, rows] : [cols, 1];
  if (stride === undefined && !input.offset) {
    if (length === rows * cols) return { offset: 0, rowStep: natural[0], colStep: natural[1] };
    const hint = length === 0 ? " Was its buffer transferred?" : "";
    throw invalidInput(
      `data has ${length} values, but a ${rows} × ${cols} matrix needs ${rows * cols}.${hint}`,
    );
  }
  const steps = (isList(stride) ? Array.from(stride) : stride === undefined ? natural : []) as number[];
  const offset = (input.offset ?? 0) as number;
  const reaches = [(rows - 1) * steps[0], (cols - 1) * steps[1]];
  const lowest = offset + Math.min(reaches[0], 0) + Math.min(reaches[1], 0);
  const highest = offset + Math.max(reaches[0], 0) + Math.max(reaches[1], 0);
  const isWhole = steps.length === 2 && [offset, ...steps].every(Number.isInteger);
  if (!isWhole || (rows * cols > 0 && (lowest < 0 || highest >= length))) {
    throw invalidInput(
      `A ${rows} × ${cols} tensor with stride ${show(stride ?? natural)} and offset ${show(offset)} does not fit ` +
        `its ${length} values. Strides count elements, not bytes.`,
    );
  }
  return { offset, rowStep: steps[0], colStep: steps[1] };
}
