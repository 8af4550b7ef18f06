const assert = require("node:assert/strict");
const fs = require("node:fs");
const { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA } = require("../../../dist");

const { readFileSync } = fs;
const MB = 1 << 20;

/** Not maxRSS, which starts from the size of the parent process. */
const peak = () => /^VmHWM:\s*(\d+)/m.exec(readFileSync("/proc/self/status", "utf8"))[1] * 1024;

/** Makes these the only cgroup files. Each is a text, or a function that gives one. */
function simulateCgroups(files) {
  fs.readFileSync = (path, ...rest) => {
    if (!/^\/(proc\/self|sys\/fs)\/cgroup/.test(path)) return readFileSync(path, ...rest);
    const content = files[path.replace("/sys/fs/cgroup/", "")];
    if (content === undefined) throw Object.assign(new Error(`ENOENT: ${path}`), { code: "ENOENT" });
    return `${typeof content === "function" ? content() : content}\n`;
  };
}

/** Cells in [0, 1), which suit every estimator. */
function matrix(rows, cols, seed = 1, buffer = new ArrayBuffer(8 * rows * cols)) {
  const data = new Float64Array(buffer);
  for (let at = 0, state = seed; at < data.length; at++) {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    data[at] = (state >>> 0) / 2 ** 32;
  }
  return { data, rows, cols };
}

const makers = [
  (options) => new PCA({ device: "cpu", nComponents: 2, ...options }),
  (options) => new IncrementalPCA({ device: "cpu", nComponents: 2, batchSize: 500, ...options }),
  (options) => new LogisticPCA({ device: "cpu", maxIter: 3, ...options }),
  (options) => new LogisticPCA({ device: "cpu", method: "bayes", maxIter: 3, ...options }),
  (options) => new ProbabilisticPCA({ device: "cpu", nComponents: 2, maxIter: 3, ...options }),
];

/** Whether its `fit` holds every row, and then iterates. */
const isLatent = (model) => "impute" in model;

const bitsOf = (model) => [model.nSamplesSeen, ...model.components.data];

function* forever(item) {
  for (;;) yield item;
}

/** Resolves, to the running fit in a list, once it has reported progress. */
function midFit(model, source, call = {}) {
  return new Promise((resolve, reject) => {
    const fit = model.fit(source, { ...call, onProgress: () => resolve([fit]) });
    fit.catch(reject);
  });
}

/** Resolves once the fit is inside one LAPACK call of a minute or more. */
function midDecomposition(call = {}) {
  const model = new PCA({ device: "cpu", solver: "svd", threads: 1 });
  return new Promise((resolve, reject) => {
    const onProgress = ({ done, total }) => done === total && setTimeout(resolve, 700, [fit, model]);
    const fit = model.fit(matrix(4500, 4501), { ...call, onProgress });
    fit.then(() => assert.fail("The decomposition was too short to interrupt."), reject);
  });
}

module.exports = {
  bitsOf,
  forever,
  isLatent,
  makers,
  matrix,
  MB,
  midDecomposition,
  midFit,
  peak,
  simulateCgroups,
};
