// The scenarios of numerics.test.ts. See scenarios.cjs.
const estimators = require("../../dist");

/** Zeros and ones. With `shift`, rows and columns fall in three groups, and ones are commoner within a group. */
function binary(rows, cols, share, shift = 0) {
  let state = 1;
  const data = new Float32Array(rows * cols).map((_, cell) => {
    state = (state * 48271) % 2147483647;
    const [row, column] = [Math.floor(cell / cols), cell % cols];
    const chance = share + (row % 4 === column % 3 ? shift / (1 + (column % 3)) : 0);
    return state / 2147483647 < chance;
  });
  return { data, rows, cols };
}

module.exports = ({ countDuring, distance }) => ({
  /** The worst relative error of the card's float32 singular values, against the CPU's in float64. */
  async singleError(kind, rows, cols, options) {
    const X = binary(rows, cols, 0.01);
    const fit = (more) => new estimators[kind]({ nComponents: 8, ...options, ...more }).fit(X);
    const single = await fit({ device: "cuda", precision: "float32" });
    const { singularValues } = await fit({ device: "cpu" });
    return Math.max(...single.singularValues.map((value, i) => Math.abs(value / singularValues[i] - 1)));
  },

  /** How far the card's components lie from the CPU's, and how often its fit called cuSOLVER. */
  async fitBesideCpu(kind, rows, cols, options, failure = "") {
    const X = binary(rows, cols, 0.2, 0.7);
    const fit = (device) => new estimators[kind]({ nComponents: 3, ...options, device }).fit(X);
    // The self-check comes before the first fit.
    await new estimators.PCA({ device: "cuda" }).fit(binary(9, 2, 0.5));
    process.env.PCA_STAND_IN_FAIL = failure;
    let onCard;
    const { solverCalls } = await countDuring(async () => (onCard = await fit("cuda")));
    return { device: onCard.device, distance: distance(onCard, await fit("cpu")), solverCalls };
  },
});
