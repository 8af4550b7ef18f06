import { fitDistributed } from "../../lib/tools/bullmq";
import { toCsr } from "../sparse/support";
import { expectClose, sum } from "../support/assertions";
import { batchesOf, factorData, mapCells, sliceRows } from "../support/data";
import { newIncremental, newPca } from "../support/estimators";
import { useCluster } from "./support";

const cluster = useCluster();
const SITES = [0, 1, 2, 3];
const sites = SITES.map((site) => factorData(3000, 12, 1, 3, 0.5 + site / 2));

/** The model, and how many times a shard was read. */
async function fitted(model, shards) {
  const loader = jest.fn((shard) => shards[shard]);
  await cluster.worker({ loader });
  await fitDistributed(model, [...shards.keys()], { connection: cluster.url });
  return [model, loader.mock.calls.length];
}

describe.each([
  ["PCA", newPca, (X) => X],
  ["IncrementalPCA", newIncremental, (X) => X],
  ["PCA of sparse rows", newPca, (X) => toCsr(X)],
])("%s", (_, create, inForm) => {
  test("flags about alpha of the rows of sites that differ in their noise and their means", async () => {
    const moved = sites.map((rows, site) => mapCells(rows, (x, _, j) => x + (j === site ? 2 : 0)));
    const [model] = await fitted(
      create({ nComponents: 3 }),
      moved.map((rows) => inForm(sliceRows(rows, 0, 1500))),
    );
    const alarms = await Promise.all(
      moved.map(async (rows) => sum((await model.diagnose(sliceRows(rows, 1500))).flagged)),
    );
    expectClose([sum(alarms) / 6000], [0.012], 0.007);
  });

  test("reads like shards once", async () => {
    const [, reads] = await fitted(create({ nComponents: 3 }), batchesOf(sites[0], 750).map(inForm));
    // The first is also opened for its columns.
    expect(reads).toBe(5);
  });
});
