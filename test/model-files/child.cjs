// Usage: node child.cjs TASK ARGUMENTS_AS_JSON
const fs = require("node:fs/promises");
const { basename } = require("node:path");
const { load } = require("../../dist");

/** Calls `before` ahead of each step that can change the disk, and ahead of each half of a write. */
async function watchDisk(before) {
  const watch = (owner, name, label = () => name) => {
    const real = owner[name];
    owner[name] = function (...args) {
      before(label(...args));
      return real.apply(this, args);
    };
  };
  const probe = await fs.open(__filename);
  const handles = Object.getPrototypeOf(probe);
  await probe.close();
  const { write } = handles;
  handles.write = function (bytes, offset, length, position) {
    return write.call(this, bytes, offset, offset === 0 ? length >> 1 : length, position);
  };
  for (const name of ["write", "chmod", "sync"]) watch(handles, name);
  watch(fs, "open", (path) => (basename(path).endsWith(".tmp") ? "open draft" : "open folder"));
  watch(fs, "rename");
}

const tasks = {
  /** Takes the next batches, from where each file says that the last process stopped. */
  async resume(checkpoints, count) {
    for (const { path, rowsFile, rows } of checkpoints) {
      const batches = JSON.parse(await fs.readFile(rowsFile, "utf8"));
      const model = await load(path);
      const { done } = model.metadata;
      for (const batch of batches.slice(done, done + count)) model.partialFit(batch);
      await model.save(path, { metadata: { done: done + count }, rows });
    }
  },

  async copy(from, to, fatalStep) {
    const model = await load(from);
    const steps = [];
    await watchDisk((step) => {
      if (steps.length === fatalStep) process.kill(process.pid, "SIGKILL");
      steps.push(step);
    });
    await model.save(to).catch((error) => steps.push(error.code));
    console.log(JSON.stringify(steps));
  },
};

tasks[process.argv[2]](...JSON.parse(process.argv[3]));
