// The other suites trust these references, so they are checked against the peers in turn.
import { loadHeldOutVotes } from "../../scripts/datasets";
import { sum } from "../support/assertions";
import { mapCells, rowOf, transpose } from "../support/data";
import { jacobiPca } from "../support/jacobi";
import { dataNamed, incremental, svd } from "../support/scenarios";
import { expectSpectrum, fixtureOf } from "../support/spectrum";

test.each(["wine", "breast cancer", "tall"])("the Jacobi PCA equals a full SVD on %s", (data) => {
  expectSpectrum(jacobiPca(dataNamed(data)), fixtureOf(svd(data)));
});

test("the comparison is fine enough to tell where a tail of 3 rows went", () => {
  const joined = fixtureOf(incremental("tall", { nComponents: 4, batchSize: 50 }));
  const apart = fixtureOf(incremental("tall", { nComponents: 4 }, [50]));
  const model = { ...joined, components: { data: Float64Array.from(joined.components), rows: 4, cols: 21 } };
  expectSpectrum(model, joined);
  expect(() => expectSpectrum(model, apart)).toThrow("singularValues");
});

test("column means score a held-out log-loss of 0.675 on the votes", () => {
  const { matrix, hiddenCells, logLoss } = loadHeldOutVotes();
  const columns = transpose(matrix);
  const means = Array.from({ length: matrix.cols }, (_, column) => {
    const observed = rowOf(columns, column).filter((vote) => !Number.isNaN(vote));
    return sum(observed) / observed.length;
  });
  expect(hiddenCells).toBe(657);
  expect(logLoss(mapCells(matrix, (_, __, column) => means[column]))).toBeCloseTo(0.675, 3);
});
