// A worker that can be told to stop partway through a shard: it takes { hold: NAME }, and says when it has.
const { once } = require("node:events");
const { join } = require("node:path");
const { startWorker } = require("../../dist/tools/bullmq");
const { readTable } = require("../../dist/tools/io");

const [connection, root, device] = process.argv.slice(2);
let held;
process.on("message", ({ hold }) => {
  held = hold;
});
process.on("disconnect", () => process.exit());

async function* loader(shard) {
  const { data, rows, cols } = await readTable(join(root, shard));
  yield { data: data.subarray(cols), rows: rows - 1, cols };
  if (shard === held) {
    process.send("holding");
    await once(process, "message");
  }
  yield data.subarray(0, cols);
}

const onNotice = (notice) => process.send(notice);
startWorker({ connection, loader, device, threads: 1, lockDuration: 2000, onNotice }).then(() =>
  process.send("ready"),
);
