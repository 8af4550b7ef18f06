const assert = require("node:assert/strict");
const { simulateCgroups } = require("./support.cjs");

/** On a simulated machine of 64 CPUs, where `files` are all the cgroup files that there are. */
exports.threadsUnder = async (files, threads) => {
  simulateCgroups(JSON.parse(files));
  require("node:os").availableParallelism = () => 64;
  assert.equal(require("../../../dist").devices().cpu.threads, Number(threads));
};
