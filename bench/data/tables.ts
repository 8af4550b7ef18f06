// The tables on which predictions of hidden cells are scored. NaN is a missing cell.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { peerRscript } from "../../scripts/toolchain/environments";
import { rTables, testDataDirectory } from "../locations";
import { type Dense, factorData, mapCells, matrixOf, noise, uniforms, withMissing } from "./synthetic";

export interface Table {
  name: string;
  label: string;
  load(): Dense;
}

const csvRecords = (text: string): string[][] =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => line.split(","));

const numbers = (records: string[][]): Dense =>
  matrixOf(records.length, records[0].length, (row, column) => Number.parseFloat(records[row][column]));

/** Without its header and its column of labels. */
export function testTable(name: string): Dense {
  const records = csvRecords(readFileSync(join(testDataDirectory, `${name}.csv`), "utf8"));
  return numbers(records.slice(1).map((record) => record.slice(1)));
}

/** By its name in peers/tables.R. */
export function packagedTable(name: string): Dense {
  return numbers(
    csvRecords(
      execFileSync(peerRscript(), ["--vanilla", rTables, name], { encoding: "utf8", maxBuffer: 1 << 26 }),
    ),
  );
}

/** For a complete table whose columns have different units. */
function standardised(X: Dense): Dense {
  const columnMeans = ({ data }: Dense) => {
    const means = new Float64Array(X.cols);
    for (const [index, value] of data.entries()) means[index % X.cols] += value / X.rows;
    return means;
  };
  const means = columnMeans(X);
  const centred = mapCells(X, (value, _, column) => value - means[column]);
  const variances = columnMeans(mapCells(centred, (value) => value ** 2));
  return mapCells(centred, (value, _, column) => value / Math.sqrt(variances[column]));
}

const size = (rows: number, cols: number) => `${rows.toLocaleString("en")} × ${cols.toLocaleString("en")}`;

function factorTable(name: string, rows: number, cols: number, rank: number, missing: number): Table {
  return {
    name,
    label: `${size(rows, cols)}, rank ${rank}, ${100 * missing}% missing`,
    load: () => withMissing(factorData(rows, cols, 1, rank, 1), missing, 2),
  };
}

/** Two factors with weights of variance 1, and the same bias in every column. */
function rareOnes(name: string, rows: number, cols: number, bias: number): Table {
  function load(): Dense {
    const factors = noise(rows, 2, 1).data;
    const weights = noise(cols, 2, 2).data;
    const draw = uniforms(3);
    return matrixOf(rows, cols, (row, column) => {
      const signal = factors[2 * row] * weights[2 * column] + factors[2 * row + 1] * weights[2 * column + 1];
      return Number(draw() * (1 + Math.exp(-bias - signal)) < 1);
    });
  }
  return { name, label: `${size(rows, cols)}, bias ${bias}`, load };
}

export const realValuedTables: Table[] = [
  { name: "personality", label: "Personality, 2,800 × 25", load: () => packagedTable("personality") },
  {
    name: "personality-sparse",
    label: "Personality, 60% missing",
    load: () => withMissing(packagedTable("personality"), 0.6, 2),
  },
  { name: "digits", label: "Digits, 1,797 × 64", load: () => testTable("digits") },
  { name: "wine", label: "Wine, 178 × 13", load: () => standardised(testTable("wine")) },
  { name: "cancer", label: "Breast cancer, 569 × 30", load: () => standardised(testTable("breast-cancer")) },
  factorTable("tidy", 5000, 50, 5, 0.1),
  factorTable("sparse", 5000, 50, 5, 0.6),
  factorTable("wide", 200, 2000, 8, 0.2),
  factorTable("large", 20_000, 200, 10, 0.2),
];

export const binaryTables: Table[] = [
  { name: "votes", label: "Votes, 435 × 16", load: () => testTable("votes") },
  { name: "ability", label: "Ability, 1,509 × 16", load: () => packagedTable("ability") },
  { name: "senate", label: "Senate, 102 × 645", load: () => packagedTable("senate") },
  {
    name: "digits",
    label: "Digits, pixels above 7",
    load: () => mapCells(testTable("digits"), (pixel) => Number(pixel > 7)),
  },
  rareOnes("rare", 10_000, 100, -5.5),
  rareOnes("rarer", 10_000, 100, -6.5),
];
