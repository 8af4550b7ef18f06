// The latent models on large tables whose absent cells are zeros, which their fits do not visit.
import { sparseBatchesOf, toDense } from "../../bench/data/sparse";
import { expectClose, expectRelative, sum } from "../support/assertions";
import { uniforms } from "../support/data";
import { newLogistic, newProbabilistic, stateOf } from "../support/estimators";

const [ROWS, COLS, GROUPS] = [2200, 2000, 3];

/** A row clicks mostly on its own group's columns, and on the first of those most. */
function clicks(seed) {
  const draw = uniforms(seed);
  const lists = Array.from({ length: ROWS }, (_, row) => {
    const pick = () =>
      (Math.floor((COLS / GROUPS) ** draw()) - 1) * GROUPS +
      (draw() < 0.9 ? row % GROUPS : Math.floor(draw() * GROUPS));
    return [...new Set(Array.from({ length: 12 }, pick))].sort((a, b) => a - b);
  });
  const indptr = new Int32Array(ROWS + 1);
  for (const [row, list] of lists.entries()) indptr[row + 1] = indptr[row] + list.length;
  const indices = Int32Array.from(lists.flat());
  const data = new Float64Array(indices.length).fill(1);
  return { format: "csr", rows: ROWS, cols: COLS, indptr, indices, data, absent: "zero" } as const;
}

const [X, fresh] = [clicks(1), sparseBatchesOf(clicks(2), 300)[0]];
const meanBound = async (model) => sum(await model.scoreSamples(fresh)) / fresh.rows;
const everyCell = newLogistic().fit(toDense(X)).then(meanBound);

test.each([
  ["in memory", (model) => model.fit(X)],
  ["in passes", (model) => model.fit(() => sparseBatchesOf(X, 500))],
  ["in a stream", (model) => model.partialFit(sparseBatchesOf(X, 1100))],
])("drawn zeros, %s, fit new rows as well as all of them do", async (_, fit) => {
  const [bound, expected] = [await meanBound(await fit(newLogistic())), await everyCell];
  expect(bound).not.toBe(expected);
  expectRelative([bound], [expected], 0.01);
});

test("the seed decides the draw", async () => {
  const fit = async (seed) => stateOf(await newLogistic({ seed, maxIter: 3 }).fit(X));
  expect(await fit(1)).toEqual(await fit(1));
  expect(await fit(1)).not.toEqual(await fit(2));
});

test("summed zeros give ProbabilisticPCA the dense form's model", async () => {
  const [small] = sparseBatchesOf(X, 300);
  const fit = (form) => newProbabilistic({ nComponents: 2, tol: 0, maxIter: 8 }).fit(form);
  const [sparse, dense] = [await fit(small), await fit(toDense(small))];
  expectRelative(sparse.lowerBounds, dense.lowerBounds, 1e-8);
  expectClose(sparse.components, dense.components, 1e-6);
});

test("the start reports progress, and can be aborted there", async () => {
  const controller = new AbortController();
  const onProgress = jest.fn(() => controller.abort("enough"));
  await expect(newLogistic().fit(X, { signal: controller.signal, onProgress })).rejects.toBe("enough");
  expect(onProgress.mock.calls).toEqual([[{ done: 0, total: 200, unit: "iterations" }]]);
});
