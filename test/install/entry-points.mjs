import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { PCA } from "pca-native";
import { read } from "pca-native/io";

const require = createRequire(import.meta.url);

for (const name of ["pca-native", "pca-native/io", "pca-native/bullmq"]) {
  const [imported, required] = [await import(name), Object.entries(require(name))];
  assert.ok(required.length > 0, `${name} exports nothing.`);
  for (const [key, value] of required) assert.equal(imported[key], value, `${key} of ${name}`);
}

// The points lie at ±3 on one axis and ±1 on the other.
const { explainedVarianceRatio } = await new PCA().fit(read("points.csv"));
assert.ok(Math.abs(explainedVarianceRatio[0] - 0.9) < 1e-12, String(explainedVarianceRatio));
