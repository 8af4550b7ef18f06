// Recall@10 by cosine on real embeddings: after refits, of floats and of codes, and as the data shifts.
// Usage: npx tsx bench/embeddings.ts [codes] [refit] [shift]
import type { Codes, Matrix, PCAOptions } from "../lib";
import { main } from "../scripts/toolchain/run";
import { type EmbeddingName, embeddingNames, loadEmbeddings } from "./data/embeddings";
import { uniforms } from "./data/synthetic";
import { table } from "./harness/markdown";
import { loadPackage } from "./locations";

const { PCA } = loadPackage();
type Model = InstanceType<typeof PCA>;
type Rows = Float32Array[];

const NEIGHBOURS = 10;
const QUERIES = 1000;
const INDEXED = 10_000;
const SAMPLED = 10_000;

function unit(row: Float32Array): Float32Array {
  const length = Math.hypot(...row);
  return row.map((value) => value / length);
}

/** For each query, the places of its nearest rows by cosine. The search is exhaustive. */
function nearest(queries: Rows, index: Rows): number[][] {
  const candidates = index.map(unit);
  return queries.map((query) => {
    const best: { place: number; dot: number }[] = [];
    for (let place = 0; place < candidates.length; place++) {
      const row = candidates[place];
      let dot = 0;
      for (let j = 0; j < row.length; j++) dot += query[j] * row[j];
      if (best.length === NEIGHBOURS && dot <= best[NEIGHBOURS - 1].dot) continue;
      best.push({ place, dot });
      best.sort((a, b) => b.dot - a.dot).splice(NEIGHBOURS);
    }
    return best.map(({ place }) => place);
  });
}

function recall(truth: number[][], queries: Rows, index: Rows): number {
  const hits = nearest(queries, index).flatMap((found, query) =>
    found.filter((place) => truth[query].includes(place)),
  );
  return hits.length / (NEIGHBOURS * truth.length);
}

function scores(model: Model, input: Rows): Rows {
  const { data, rows, cols }: Matrix = model.transformSync(input);
  return Array.from({ length: rows }, (_, row) =>
    Float32Array.from(data.subarray(row * cols, (row + 1) * cols)),
  );
}

/** Draws without replacement. */
function sample(pool: Rows, count: number, seed: number): Rows {
  const [draw, rows] = [uniforms(seed), [...pool]];
  for (let i = 0; i < count; i++) {
    const other = i + Math.floor(draw() * (rows.length - i));
    [rows[i], rows[other]] = [rows[other], rows[i]];
  }
  return rows.slice(0, count);
}

/** The first fit is on `corpus`, and refits draw on `fresh`. The three share no row. */
interface Search {
  name: EmbeddingName;
  queries: Rows;
  corpus: Rows;
  fresh: Rows;
  truth: number[][];
}

async function loadSearch(name: EmbeddingName): Promise<Search> {
  const fresh = await loadEmbeddings(name, "usual");
  const [queries, corpus] = [fresh.splice(0, QUERIES), fresh.splice(0, INDEXED)];
  return { name, queries, corpus, fresh, truth: nearest(queries, corpus) };
}

const figures = (...values: number[]): string[] => values.map((value) => value.toFixed(3));

function driftOf({ drift }: Model): number[] {
  if (!drift) throw new Error("An aligned model has no drift.");
  return [drift.meanAngle, drift.largestAngle];
}

/** Bits become 1 and −1, whose cosines rank as Hamming distances do. */
function coded(model: Model, input: Rows, codes: Codes | undefined): Rows {
  return input.map((row) => {
    const code = model.transformRow(row, { codes });
    const sign = (_: unknown, bit: number): number => 2 * ((code[bit >> 3] >> (7 - (bit % 8))) & 1) - 1;
    return codes === "bits"
      ? Float32Array.from({ length: model.nComponents }, sign)
      : Float32Array.from(code);
  });
}

async function codesAfterRefit({ name, queries, corpus, fresh, truth }: Search): Promise<string[][]> {
  const before = await new PCA({ nComponents: 128, center: false, normalize: true }).fit(corpus);
  const refitted = await (await new PCA().alignTo(before)).fit(sample(fresh, SAMPLED, 1));
  const after = await PCA.load(await refitted.toBuffer());
  return ([undefined, "int8", "bits"] as const).map((codes) => {
    const index = coded(before, corpus, codes);
    const recalls = [before, after].map((model) => recall(truth, coded(model, queries, codes), index));
    return [name, codes ?? "floats", ...figures(...recalls, driftOf(after)[0])];
  });
}

const VARIANTS: Record<string, PCAOptions> = {
  "`center: false`": { center: false },
  Defaults: {},
  "`whiten`": { whiten: true },
  "`scale`": { scale: true },
};

async function refit({ name, queries, corpus, fresh, truth }: Search): Promise<string[][]> {
  const lines: string[][] = [];
  for (const [label, variant] of Object.entries(VARIANTS)) {
    const options = { nComponents: 64, normalize: true, ...variant };
    const model = await new PCA(options).fit(corpus);
    const index = scores(model, corpus);
    const recallOf = (asking: Model): number => recall(truth, scores(asking, queries), index);
    const before = recallOf(model);
    const unaligned = recallOf(await new PCA(options).fit(sample(fresh, SAMPLED, 1)));

    await model.alignTo(model);
    await model.fit(sample(fresh, SAMPLED, 1));
    const loaded = await PCA.load(await model.toBuffer());
    const aligned = [recallOf(model), recallOf(loaded)];
    for (let seed = 2; seed <= 50; seed++) await loaded.fit(sample(fresh, SAMPLED, seed));
    aligned.push(recallOf(loaded));

    const loss = before - Math.min(...aligned);
    lines.push([name, label, ...figures(before, unaligned, ...aligned, loss, ...driftOf(model))]);
  }
  return lines;
}

async function shift({ name, queries, corpus, fresh, truth }: Search): Promise<string[][]> {
  const shifted = await loadEmbeddings(name, "shifted");
  const lines: string[][] = [];
  for (const nComponents of [32, 64, 128]) {
    const model = await new PCA({ nComponents, center: false, normalize: true }).fit(corpus);
    await model.alignTo(model);
    const index = scores(model, corpus);
    const before = recall(truth, scores(model, queries), index);
    for (const share of [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]) {
      const count = share * SAMPLED;
      await model.fit([...sample(shifted, count, 1), ...sample(fresh, SAMPLED - count, 1)]);
      const asked = scores(model, queries);
      const [aligned, rebuilt] = [index, scores(model, corpus)].map((rows) => recall(truth, asked, rows));
      lines.push([
        name,
        `${nComponents}`,
        `${100 * share}%`,
        ...figures(...driftOf(model), before, aligned, rebuilt),
      ]);
    }
  }
  return lines;
}

const ANGLES = ["`meanAngle`", "`largestAngle`"];

const sections: Record<string, [headings: string[], measure: (search: Search) => Promise<string[][]>]> = {
  codes: [["Kind", "Before", "Refitted, saved and loaded", "`meanAngle`"], codesAfterRefit],
  refit: [
    [
      "Options",
      "Before",
      "Unaligned",
      "Aligned",
      "Saved and loaded",
      "Fifty refits",
      "Largest loss",
      ...ANGLES,
    ],
    refit,
  ],
  shift: [["k", "Shifted rows", ...ANGLES, "Before", "Aligned", "Rebuilt"], shift],
};

main(async () => {
  const [chosen, known] = [process.argv.slice(2), Object.keys(sections)];
  if (chosen.some((name) => !known.includes(name))) throw new Error(`Choose among: ${known.join(", ")}.`);
  const searches = await Promise.all(embeddingNames.map(loadSearch));
  for (const section of chosen.length > 0 ? chosen : known) {
    const [headings, measure] = sections[section];
    const lines: string[][] = [];
    for (const search of searches) lines.push(...(await measure(search)));
    console.log(`\n${table(["Data", ...headings], lines)}`);
  }
});
