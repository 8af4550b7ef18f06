// With no binary that loads: prints the error's message.
const assert = require("node:assert/strict");
const { devices, PCA } = require("pca-native");

assert.equal(devices().cuda.available, false);
assert.rejects(new PCA().fit([[1], [2]]), (error) => {
  console.log(error.message);
  return error.code === "ERR_NATIVE_MISSING";
});
