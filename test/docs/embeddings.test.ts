// Runs the code of docs/embeddings.md, as one program, against the built package.
import { mapCells, noise } from "../../bench/data/synthetic";
import { toRows } from "../../lib";
import { runGuide } from "./support";

const [ROWS, COLS, RANK, QUERIES] = [600, 128, 48, 40];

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

test("the guide fills a store, keeps it through a refit, and does not promote a model that has moved", () => {
  const [corpus, queries] = [embeddings(1), embeddings(2).slice(0, QUERIES)];
  const files = { corpus, recent: embeddings(4), shifted: embeddings(5, 64) };
  const { chosen, refitted, rebuilt, unaligned } = runGuide(
    "embeddings.md",
    {
      ...Object.fromEntries(Object.entries(files).map(([name, rows]) => [`${name}.jsonl`, jsonLines(rows)])),
      "queries.json": JSON.stringify(queries),
    },
    `const queries = toRows(await readTable("queries.json"));
    const answers = (model) => queries.map((query) => search(query, { model, index: live.index }));
    async function state() {
      const saved = await PCA.load("model.safetensors");
      return { found: answers(saved), angle: saved.drift.meanAngle };
    }
    const refitted = await state();
    const unaligned = answers(await new PCA(chosen.options).fit(read("recent.jsonl")));
    await refit("shifted.jsonl");
    console.log(JSON.stringify({ chosen, unaligned, refitted, rebuilt: await state() }));`,
  );
  const truth = queries.map((query) => nearestIds(query, withIds(corpus)));
  const recall = (found) =>
    found.flatMap((ids, q) => ids.filter((id) => truth[q].includes(id))).length / (10 * QUERIES);

  // Centring would change the cosines, as the mean is strong.
  expect(chosen).toMatchObject({ options: { nComponents: 48, center: false }, bytes: 48 });
  // A rebuild would have reset the drift.
  expect(refitted.angle).toBeGreaterThan(1e-3);
  expect(recall(refitted.found)).toBeGreaterThan(0.98);
  expect(recall(unaligned)).toBeLessThan(0.8);
  expect(rebuilt.angle).toBeLessThan(1e-6);
  expect(recall(rebuilt.found)).toBeGreaterThan(0.98);
});
