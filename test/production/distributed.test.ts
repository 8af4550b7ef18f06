import { fitDistributed } from "../../lib/tools/bullmq";
import { toNpy, useCluster } from "../bullmq/support";
import { scratchFolder } from "../io/support";
import { expectError } from "../support/assertions";
import { batchesOf } from "../support/data";
import { newIncremental, newPca, newProbabilistic } from "../support/estimators";
import { expectNear, expectSameAttributes, withSpectrum } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const [earlier, X] = [1, 2].map((seed) => withSpectrum([5, 4.9, 0.01, 0.01, 0.01], 200, seed));
const shards = batchesOf(X, 100).map((shard, i) => save(toNpy(shard), `${i}.npy`));
const distribute = (model) => fitDistributed(model, shards, { connection: cluster.url });

test.each([
  ["PCA", () => newPca({ nComponents: 2, normalize: true }), 1e-9],
  ["PCA with a share", () => newPca({ nComponents: 0.1 }), 1e-9],
  ["IncrementalPCA", () => newIncremental({ nComponents: 2 }), 1e-3],
  ["ProbabilisticPCA", () => newProbabilistic({ nComponents: 2, maxIter: 5 }), 1e-2],
])("%s stays aligned through a distributed fit", async (_, create, tolerance) => {
  await cluster.worker({ root: folder });
  const reference = await newPca({ nComponents: 2, normalize: create().options.normalize }).fit(earlier);
  const [model, local] = [await create().alignTo(reference), await create().alignTo(reference)];
  await distribute(model);
  expectNear(await model.transform(X), await local.fitTransform(X), tolerance);
  expect(model.drift.largestAngle).toBeGreaterThan(0);
});

test("mle chooses from all the shards", async () => {
  await cluster.worker({ root: folder });
  expectSameAttributes(
    await distribute(newPca({ nComponents: "mle" })),
    await newPca({ nComponents: 2 }).fit(X),
  );
});

test.each([newPca, newIncremental])("a half-life is refused (%#)", (create) =>
  expectError(() => distribute(create({ halfLife: 50 })), "ERR_INVALID_INPUT", { mentions: ["halfLife"] }),
);
