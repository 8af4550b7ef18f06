// Folders as shards, and what a connection may hold and its user may do.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fitDistributed, startWorker } from "../../lib/tools/bullmq";
import { newFolder } from "../model-files/support";
import { expectClose, expectError } from "../support/assertions";
import { batchesOf, factorData } from "../support/data";
import { newPca } from "../support/estimators";
import { toCsv, useCluster } from "./support";

const cluster = useCluster();
const X = factorData(90, 4, 1);
const loader = () => X;

test("each part of a folder is a shard, and may have no rows", async () => {
  const root = newFolder();
  mkdirSync(join(root, "table"));
  const parts = ["a,b,c,d\n", ...batchesOf(X, 30).map((part) => toCsv(part))];
  for (const [index, text] of parts.entries()) writeFileSync(join(root, "table", `part-${index}.csv`), text);
  writeFileSync(join(root, "table", "_SUCCESS"), "");
  await cluster.worker({ root });
  const totals = new Set();
  const onProgress = ({ shards }) => totals.add(shards.total);
  const model = await fitDistributed(newPca(), ["table"], { connection: cluster.url, onProgress });
  expectClose(model.components, (await newPca().fit(X)).components, 1e-10);
  expect([...totals]).toEqual([4]);
});

test.each(["socket", "database", "hostname"])(
  "a connection with the unknown key %s is refused",
  async (key) => {
    const connection = { url: cluster.url, [key]: 1 };
    await expectError(() => fitDistributed(newPca(), [0], { connection }), "ERR_INVALID_OPTION", {
      mentions: [key],
    });
    await expectError(() => startWorker({ connection, loader }), "ERR_INVALID_OPTION", { mentions: [key] });
  },
);

describe("a user", () => {
  async function userWith(name, ...rules) {
    await cluster.redis.call("ACL", "SETUSER", name, "on", ">secret", ...rules);
    return { url: cluster.url, username: name, password: "secret", enableReadyCheck: false };
  }

  test("who has only the documented permissions can fit", async () => {
    const connection = await userWith(
      "modest",
      "~bull:pca-native:*",
      "~pca-native:*",
      "+@all",
      "-@dangerous",
    );
    await cluster.worker({ connection, loader });
    expect((await fitDistributed(newPca(), [0, 1], { connection })).nSamplesSeen).toBe(180);
  });

  test.each([
    ["keys", ["~bull:*", "+@all"]],
    ["scripts", ["~*", "+@all", "-@scripting"]],
  ])("who lacks the %s is told which permissions to grant", async (name, rules) => {
    const connection = await userWith(name, ...rules);
    const refusal = { mentions: ["NOPERM", "~pca-native:*"] };
    await expectError(
      () => fitDistributed(newPca(), [0], { connection }),
      "ERR_CLUSTER_UNAVAILABLE",
      refusal,
    );
    await expectError(() => startWorker({ connection, loader }), "ERR_CLUSTER_UNAVAILABLE", refusal);
  });
});
