// From a completed matrix back to a table whose categories are words.
import { levelName, type Matrix } from "../../internal";
import { levelReader } from "../io/categories";
import { nameFinder } from "../io/table/names";
import type { ReadOptions } from "../io/table/options";
import type { TableStream } from "../io/table/table";
import type { OutputColumns } from "./writers";

export class LevelDecoder {
  /** The table's, without those of the levels. */
  readonly columns: OutputColumns;
  readonly #numbers: number[];
  readonly #groups: {
    label: number;
    levels: readonly string[];
    columns: number[];
    levelOf: ReturnType<typeof levelReader>;
  }[];

  constructor({ columns, labelNames, places, categories = {} }: TableStream, options: ReadOptions) {
    const findLabel = nameFinder(labelNames.map((name, label) => ({ name, label })));
    this.#groups = Object.entries(categories).map(([name, levels]) => ({
      label: findLabel(name)?.label ?? -1,
      levels,
      levelOf: levelReader(options, levels),
      columns: levels.map((level) => columns.indexOf(levelName(name, level))),
    }));
    const ofLevels = new Set(this.#groups.flatMap((group) => group.columns));
    this.#numbers = [...columns.keys()].filter((column) => !ofLevels.has(column));
    this.columns = {
      columns: this.#numbers.map((column) => columns[column]),
      labelNames,
      places: places.filter((_, column) => !ofLevels.has(column)),
    };
  }

  /** A cell that has a word keeps it, even one that the model lacks. */
  decode(filled: Matrix, labels: string[][]): { matrix: Matrix; ownLabels: string[][] } {
    if (this.#groups.length === 0) return { matrix: filled, ownLabels: labels };
    const { data, rows, cols } = filled;
    const ownLabels = [...labels];
    for (const { label, levels, levelOf, columns } of this.#groups) {
      ownLabels[label] = labels[label].map((cell, row) => {
        if (levelOf(cell) !== undefined) return cell;
        const chances = columns.map((column) => data[row * cols + column]);
        return levels[chances.indexOf(Math.max(...chances))];
      });
    }
    const width = this.#numbers.length;
    const numbers = Float64Array.from(
      { length: rows * width },
      (_, at) => data[Math.floor(at / width) * cols + this.#numbers[at % width]],
    );
    return { matrix: { data: numbers, rows, cols: width }, ownLabels };
  }
}
