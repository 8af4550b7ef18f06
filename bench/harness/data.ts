import { appendFileSync, closeSync, openSync, readSync, writeFileSync } from "node:fs";
import type { Matrix } from "../../lib/input/matrix";
import type { DataFile, Precision, Weights } from "./protocol";
import { type SparseSpec, writeSparse } from "./sparse-data";

export type DataSpec = { rows: number; cols: number; precision?: Precision } & (
  | { kind: "spectrum" }
  /** `dominance` multiplies three of the columns, and `boost` the first three directions. Those from `rank` on are 0. */
  | { kind: "embedding"; offset?: number; dominance?: number; boost?: number; rank?: number }
  /** Singular value i is `ratio`^i. */
  | { kind: "geometric"; ratio: number }
  | { kind: "noise" }
  | { kind: "binary"; rank: number }
  | SparseSpec
);

const decay = -0.7;
const noiseDeviation = 0.01;
const leadingLogitDeviation = 1.5;
const meanBias = -0.5;
const rowsPerWrite = 1024;

/** Marsaglia's xorshift128 and his polar method. */
class Random {
  private readonly state: Int32Array;

  constructor(seed: number) {
    this.state = Int32Array.of(seed, 0x243f6a88, 0x13198a2e, 0x03707344);
    for (let step = 0; step < 32; step++) this.uniform();
  }

  uniform(): number {
    const { state } = this;
    const mixed = state[0] ^ (state[0] << 11);
    state[0] = state[1];
    state[1] = state[2];
    state[2] = state[3];
    state[3] ^= (state[3] >>> 19) ^ mixed ^ (mixed >>> 8);
    return ((state[3] >>> 0) + 0.5) / 2 ** 32;
  }

  fillNormal(values: Float64Array): Float64Array {
    for (let at = 0; at < values.length; ) {
      const u = 2 * this.uniform() - 1;
      const v = 2 * this.uniform() - 1;
      const radius = u * u + v * v;
      if (radius >= 1) continue;
      const factor = Math.sqrt((-2 * Math.log(radius)) / radius);
      values[at++] = u * factor;
      if (at < values.length) values[at++] = v * factor;
    }
    return values;
  }

  normals(length: number): Float64Array {
    return this.fillNormal(new Float64Array(length));
  }
}

type RowFiller = (row: Float64Array) => void;

/** A dense orthogonal map in O(d log d): plane rotations by random angles, in a butterfly and back. */
function randomRotation(cols: number, random: Random): RowFiller {
  const pairs: number[] = [];
  const strides = Array.from({ length: Math.ceil(Math.log2(cols)) }, (_, level) => 2 ** level);
  for (const stride of [...strides, ...strides.slice(-2, -1)]) {
    for (let low = 0; low + stride < cols; low++) if (!(low & stride)) pairs.push(low, low + stride);
  }
  const columns = Int32Array.from(pairs);
  const turns = new Float64Array(columns.length);
  for (let at = 0; at < turns.length; at += 2) {
    const angle = Math.PI / 4 + (random.uniform() - 0.5) / 2;
    turns.set([Math.cos(angle), Math.sin(angle)], at);
  }
  return (row) => {
    for (let at = 0; at < columns.length; at += 2) {
      const x = row[columns[at]];
      const y = row[columns[at + 1]];
      row[columns[at]] = turns[at] * x - turns[at + 1] * y;
      row[columns[at + 1]] = turns[at + 1] * x + turns[at] * y;
    }
  };
}

// Isotropic noise looks the same in every basis, so it can join the signal before the rotation.
const powerLaw = (i: number): number => Math.hypot((i + 1) ** decay, noiseDeviation);

function gaussianRows(means: Float64Array, deviation: (i: number) => number, random: Random): RowFiller {
  const cols = means.length;
  const deviations = means.map((_, i) => deviation(i));
  const rotate = randomRotation(cols, random);
  return (row) => {
    random.fillNormal(row);
    for (let col = 0; col < cols; col++) row[col] *= deviations[col];
    rotate(row);
    for (let col = 0; col < cols; col++) row[col] += means[col];
  };
}

/** As in real embeddings, the mean is about as long as the rows' spread around it. */
const shortMean = (cols: number, random: Random): Float64Array =>
  random.normals(cols).map((mean) => mean / Math.sqrt(cols));

function embeddingRows(spec: DataSpec & { kind: "embedding" }, random: Random): RowFiller {
  const { cols, offset = 0, dominance = 1, boost = 1, rank = cols } = spec;
  const fill = gaussianRows(
    shortMean(cols, random).map((mean) => mean + offset),
    (i) => (i < rank ? powerLaw(i) * (i < 3 ? boost : 1) : 0),
    random,
  );
  return (row) => {
    fill(row);
    for (let quarter = 1; quarter < 4; quarter++) row[(quarter * cols) >> 2] *= dominance;
  };
}

function binaryRows(cols: number, rank: number, random: Random): RowFiller {
  const weights = random
    .normals(cols * rank)
    .map((w, at) => w * leadingLogitDeviation * ((at % rank) + 1) ** decay);
  const biases = random.normals(cols).map((bias) => bias + meanBias);
  const latent = new Float64Array(rank);
  return (row) => {
    random.fillNormal(latent);
    for (let col = 0; col < cols; col++) {
      let logit = biases[col];
      for (let j = 0; j < rank; j++) logit += weights[col * rank + j] * latent[j];
      row[col] = Number(random.uniform() * (1 + Math.exp(-logit)) < 1);
    }
  };
}

function rowFiller(spec: DataSpec): RowFiller {
  const random = new Random(spec.cols);
  if (spec.kind === "spectrum") return gaussianRows(random.normals(spec.cols), powerLaw, random);
  if (spec.kind === "embedding") return embeddingRows(spec, random);
  if (spec.kind === "geometric")
    return gaussianRows(shortMean(spec.cols, random), (i) => spec.ratio ** i, random);
  if (spec.kind === "binary") return binaryRows(spec.cols, spec.rank, random);
  return (row) => random.fillNormal(row);
}

const arrayTypes = { float64: Float64Array, float32: Float32Array, uint8: Uint8Array };

/** Draws the same matrix every time for the same spec. */
export function writeData(spec: DataSpec, path: string): DataFile {
  if (spec.kind === "text" || spec.kind === "scattered") return writeSparse(spec, path);
  const { rows, cols, precision = "float64" } = spec;
  const block = new arrayTypes[precision](rowsPerWrite * cols);
  const fill = rowFiller(spec);
  const row = new Float64Array(cols);
  writeFileSync(path, "");
  for (let first = 0; first < rows; first += rowsPerWrite) {
    const count = Math.min(rowsPerWrite, rows - first);
    for (let index = 0; index < count; index++) {
      fill(row);
      block.set(row, index * cols);
    }
    appendFileSync(path, new Uint8Array(block.buffer, 0, count * cols * block.BYTES_PER_ELEMENT));
  }
  return { path, rows, cols, precision };
}

/** Only a fit is given bytes, and it takes them as it does floats. */
export function readData({ path, rows, cols, precision }: DataFile): Matrix {
  const data = new arrayTypes[precision](rows * cols);
  const file = openSync(path, "r");
  const bytesRead = readSync(file, data);
  closeSync(file);
  if (bytesRead !== data.byteLength)
    throw new Error(`${path} gave ${bytesRead} of ${data.byteLength} bytes.`);
  return { data, rows, cols } as Matrix;
}

/** Standard normal weights and bias. */
export function randomStart(cols: number, k: number): Weights {
  const random = new Random(-k);
  return { W: [...random.normals(cols * k)], b: [...random.normals(cols)] };
}
