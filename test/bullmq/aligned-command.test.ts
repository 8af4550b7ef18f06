import { driftingTables, withOpposites } from "../cli/drifting-tables";
import { commandLineIn } from "../cli/support";
import { scratchFolder } from "../io/support";
import { expectClose } from "../support/assertions";
import { useCluster } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const { succeed } = commandLineIn(folder);
const { freshScores } = driftingTables(folder, save);

test("fit --align-to --redis gives the scores of a local fit", async () => {
  succeed(["fit", "old.csv", "-k", "2", "-o", "old.model"]);
  await cluster.commandWorker(folder);
  succeed(["fit", "fresh.csv", "--align-to", "old.model", "--redis", cluster.url, "-o", "far.model"]);
  expectClose(freshScores("far.model"), withOpposites([2, 0], [0, 3], [0, 0]).flat(), 1e-12);
});
