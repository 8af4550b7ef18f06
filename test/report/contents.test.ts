import { LogisticPCA, PCA, ProbabilisticPCA } from "../../lib";
import { renderReport } from "../../lib/tools/report";
import { groupRows } from "../../lib/tools/report/groups";
import { RowSample } from "../../lib/tools/report/sample";
import { loadDataset } from "../../scripts/datasets";
import { matrixOf, uniforms, withMissing } from "../support/data";

function sampleOf(matrix, labels = {}) {
  const sample = new RowSample(matrix.cols, Object.keys(labels));
  sample.add({ matrix, labels: Object.values(labels) });
  return sample;
}

async function reportOn(matrix, labels, nComponents, options = {}, Class = PCA) {
  const model = await new Class({ nComponents, ...options }).fit(matrix);
  return renderReport({
    title: "t",
    model,
    sample: sampleOf(matrix, labels),
    preferredLabels: [],
    facts: [],
    notices: [],
  });
}

const labelsOf = (rows, label) => Array.from({ length: rows }, (_, row) => label(row));

test("a million sorted rows make a small report, sampled from all of them", async () => {
  const labels = { half: labelsOf(1e6, (row) => (row < 5e5 ? "early" : "late")) };
  const page = await reportOn(matrixOf(1e6, 2, uniforms(1)), labels, 2);
  expect(page.length).toBeLessThan(400_000);
  expect(page).toContain("A random 4,000 of the 1,000,000 rows");
  expect(Math.abs(page.split("<title>late<").length - 2000)).toBeLessThan(130);
});

test("the sample does not depend on how rows are chunked", () => {
  const matrix = matrixOf(9000, 1, (row) => row);
  const pieces = new RowSample(1, []);
  for (let start = 0; start < 9000; start += 900) {
    pieces.add({
      matrix: { data: matrix.data.subarray(start, start + 900), rows: 900, cols: 1 },
      labels: [],
    });
  }
  expect(pieces.matrix.data.join()).toBe(sampleOf(matrix).matrix.data.join());
});

test.each([
  ["one component", matrixOf(20, 3, uniforms(2)), 1],
  ["constant columns", matrixOf(20, 3, () => 5), 2],
  ["huge values", matrixOf(20, 3, (row, column) => 1e150 * ((row * row + column) % 7)), 2],
])("%s can be drawn", async (_, matrix, nComponents) => {
  const page = await reportOn(matrix, {}, nComponents);
  expect(page.match(/<circle class="g0"/g)).toHaveLength(20);
  expect(page).not.toMatch(/NaN|Infinity|undefined/);
});

test("a column that drowns the others is pointed out, until the columns are scaled", async () => {
  const { matrix } = loadDataset("wine");
  const page = await reportOn(matrix, {}, 13);
  expect(page).toMatch(/column_13<\/b> alone holds 99\.8%.*--scale/s);
  expect(page).toContain("The first 2 of 13 components explain 100.0%");
  expect(page).not.toContain("−0.00<");
  const scaled = await reportOn(matrix, {}, 13, { scale: true });
  expect(scaled).toContain("The first 2 of 13 components explain 55.4%");
  expect(scaled).not.toContain("alone holds");
});

test.each([
  ["ProbabilisticPCA", ProbabilisticPCA, {}],
  ["LogisticPCA by bayes", LogisticPCA, { method: "bayes" }],
])("%s can be drawn with gaps, and with components that vanished", async (_, Class, options) => {
  const page = await reportOn(
    withMissing(
      matrixOf(20, 4, () => 1),
      0.2,
      1,
    ),
    {},
    2,
    options,
    Class,
  );
  expect(page.match(/<circle class="g0"/g)).toHaveLength(20);
  expect(page).toContain("Convergence");
  expect(page).not.toMatch(/NaN|Infinity|undefined/);
});

test("a column that drowns the others is pointed out in a table with gaps too", async () => {
  const gappy = withMissing(loadDataset("wine").matrix, 0.1, 1);
  expect(await reportOn(gappy, {}, 2, {}, ProbabilisticPCA)).toMatch(/column_13<\/b> alone holds 99\.\d%/);
  expect(await reportOn(gappy, {}, 2, { scale: true }, ProbabilisticPCA)).not.toContain("alone holds");
});

describe("colours", () => {
  const sample = sampleOf(
    matrixOf(100, 1, () => 0),
    {
      id: labelsOf(100, (row) => `r${row}`),
      town: labelsOf(100, (row) => `town ${row % 20}`),
      kind: labelsOf(100, (row) => ["é", "e\u0301", "a", ""][row % 4]),
      price: labelsOf(100, (row) => `${row}.5`),
    },
  );
  const groupsBy = (...preferred) =>
    groupRows(sample, preferred).groups.map(({ name, rows }) => [name, rows.length]);

  test("come from a label that forms groups, never from an id", () => {
    expect(groupsBy("id")).toEqual([
      ["a", 25],
      ["é", 50],
      ["(empty)", 25],
    ]);
  });

  test("run out after twelve groups", () => {
    expect(groupsBy("town").slice(11)).toEqual([
      ["town 11", 5],
      ["8 more", 40],
    ]);
  });

  test("show a quantity in fifths", () => {
    expect(groupsBy("price")).toEqual([0, 20, 40, 60, 80].map((low) => [`${low}.5 to ${low + 19}.5`, 20]));
  });
});

test("an aligned and normalized model is drawn on its own components", async () => {
  const { matrix } = loadDataset("wine");
  const pointsOf = (page) => page.match(/<g class="points">.*?<\/g>/s)[0];
  const reference = await new PCA({ nComponents: 3, scale: true, normalize: true }).fit(
    matrixOf(60, matrix.cols, (row, column) => matrix.data[row * matrix.cols + column]),
  );
  const model = new PCA({ nComponents: 3, scale: true, normalize: true });
  await model.alignTo(reference);
  await model.fit(matrix);
  const scores = await model.transform(matrix);
  const sample = sampleOf(matrix);
  const page = await renderReport({ title: "t", model, sample, preferredLabels: [], facts: [], notices: [] });
  expect(pointsOf(page)).toBe(pointsOf(await reportOn(matrix, {}, 3, { scale: true })));
  expect(page).toContain("before they are aligned and normalized");
  expect(await model.transform(matrix)).toEqual(scores);
});
