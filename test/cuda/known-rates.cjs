// The stand-in's speed is an accident, so a scenario of "auto" replaces the figures. The timings still run.
const { addon } = require("../../dist/native/addon");

/** Each is one rate of products, or those of float64 and float32. */
exports.pretendRates = ({ cpu = 1e8, card = 1e13, upload = 25e9, download = upload } = {}) => {
  const both = (rate) => (Array.isArray(rate) ? rate : [rate, rate]);
  process.env.PCA_NATIVE_CPU_RATES = both(cpu).join(" ");
  process.env.PCA_NATIVE_CARD_RATES = [...both(card), upload, 5e-6, 15e-6, download].join(" ");
};

/** The devices that have been timed for jobs on one thread. */
exports.timedDevices = () => Object.keys(addon().describeDevices(1, "none").rates);
