// Fits the jobs on stdin with the built package, at whatever SIMD level the environment allows.
const { readFileSync } = require("node:fs");
const { deserialize, serialize } = require("node:v8");
const { devices, IncrementalPCA, LogisticPCA, logisticPcaSync, PCA } = require("../../dist");

const ATTRIBUTES = `components singularValues explainedVariance explainedVarianceRatio noiseVariance
  mean variance scale nSamplesSeen nFeaturesIn nComponents`.split(/\s+/);

const device = "cpu";
const { spectra, plainUpdates, binary } = deserialize(readFileSync(0));
const logistic = new LogisticPCA({ nComponents: 3, maxIter: 20, method: "tipping", device }).fitSync(binary);

process.stdout.write(
  serialize({
    simd: devices().cpu.simd,
    spectra: spectra.map(({ method, options, X }) => {
      const model = new (method === "svd" ? PCA : IncrementalPCA)({ ...options, device }).fitSync(X);
      return Object.fromEntries(ATTRIBUTES.map((name) => [name, model[name]]));
    }),
    plainUpdates: plainUpdates.map(({ options, X }) => logisticPcaSync(X, { ...options, device })),
    logistic: {
      components: logistic.components,
      bias: logistic.bias,
      lowerBounds: logistic.lowerBounds,
      scores: logistic.transformSync(binary),
    },
  }),
);
