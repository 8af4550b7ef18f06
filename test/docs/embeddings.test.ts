// Runs the code of docs/embeddings.md, as one program, against the built package.
import { mapCells, noise } from "../../bench/data/synthetic";
import { toRows } from "../../lib";
import { expectClose } from "../support/assertions";
import { runGuide } from "./support";

const [ROWS, COLS, RANK, QUERIES] = [300, 128, 32, 40];

/** Factors of equal strength, whose axes any refit turns, in the columns from `first` on. */
function embeddings(seed, first = 0) {
  const spread = (column) => (column >= first && column < first + RANK ? 1 : 0.01);
  return toRows(mapCells(noise(ROWS, COLS, seed), (value, _, column) => (value + 1) * spread(column)));
}

const dot = (a, b) => a.reduce((sum, value, j) => sum + value * b[j], 0);

function nearestIds(query, entries) {
  const cosines = entries.map(([id, row]) => [id, dot(query, row) / Math.sqrt(dot(row, row))]);
  return cosines
    .sort((a, b) => b[1] - a[1])
    .slice(0, 10)
    .map(([id]) => id);
}

const withIds = (rows) => rows.map((row, i) => [`doc-${i}`, row]);

const jsonLines = (rows) =>
  withIds(rows)
    .map(([id, embedding]) => JSON.stringify({ id, embedding }))
    .join("\n");

test("the guide chooses a model, keeps its index through a refit, and rebuilds it after a shift", () => {
  const [corpus, queries] = [embeddings(1), embeddings(2).slice(0, QUERIES)];
  const files = { corpus, queries, sample: embeddings(3), recent: embeddings(4), shifted: embeddings(5, 64) };
  const { chosen, unaligned, refitted, rebuilt } = runGuide(
    "embeddings.md",
    Object.fromEntries(Object.entries(files).map(([name, rows]) => [`${name}.jsonl`, jsonLines(rows)])),
    `const scoresOf = async (model, name) => toRows(await model.transform(await readTable(name + ".jsonl", withIds)));
    async function state() {
      const saved = await PCA.load("model.safetensors");
      const [queries, corpus] = [await scoresOf(saved, "queries"), await scoresOf(saved, "corpus")];
      return { queries, corpus, index: [...live.index], drift: saved.drift };
    }
    const refitted = await state();
    await refit("shifted.jsonl");
    const other = await new PCA({ nComponents: k, center }).fit(read("recent.jsonl", withIds));
    const unaligned = await scoresOf(other, "queries");
    console.log(JSON.stringify({ chosen: trials[0], unaligned, refitted, rebuilt: await state() }));`,
  );
  const truth = queries.map((query) => nearestIds(query, withIds(corpus)));
  const recall = (asked, index) =>
    asked.flatMap((query, q) => nearestIds(query, index).filter((id) => truth[q].includes(id))).length /
    (10 * QUERIES);

  // The first size that holds every factor. Centring would change the cosines, as the mean is strong.
  expect(chosen).toMatchObject({ k: 32, center: false });
  expect(refitted.index.map(([id]) => id)).toEqual(withIds(corpus).map(([id]) => id));
  expectClose(
    refitted.index.map(([, row]) => dot(row, row)),
    Array(ROWS).fill(1),
    1e-9,
  );

  // A rebuild would have reset the drift.
  expect(refitted.drift.meanAngle).toBeGreaterThan(1e-3);
  expect(recall(refitted.queries, refitted.index)).toBeGreaterThan(0.98);
  expect(recall(unaligned, refitted.index)).toBeLessThan(0.5);

  expect(rebuilt.drift.meanAngle).toBeLessThan(1e-6);
  expect(rebuilt.index).not.toEqual(refitted.index);
  expectClose(
    rebuilt.index.flatMap(([, row]) => row),
    rebuilt.corpus.flat(),
    1e-9,
  );
});
