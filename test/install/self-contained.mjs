// A fit loads neither the outer ring, nor its libraries, nor any shared library of ours but the addon.
import assert from "node:assert/strict";
import { Session } from "node:inspector";

const sharedLibraries = () => process.report.getReport().sharedObjects;
const before = new Set(sharedLibraries());

const { PCA } = await import("pca-native");
await new PCA({ device: "cpu" }).fit([[1], [2]]);

// The debugger knows of ES modules too, which require.cache does not.
const files = [];
const session = new Session();
session.connect();
session.on("Debugger.scriptParsed", ({ params }) => files.push(params.url.split("/node_modules/")[1]));
session.post("Debugger.enable");
session.disconnect();

assert.ok(files.includes("pca-native/dist/index.js"));
const inner = /^(node-gyp-build\/|pca-native\/dist\/(?!tools\/))/;
assert.deepEqual(
  files.filter((file) => file && !inner.test(file)),
  [],
);

const glibc = /\/lib(m|dl|rt|pthread)[.-][^/]*$/;
const added = sharedLibraries().filter((path) => !before.has(path) && !glibc.test(path));
assert.equal(added.length, 1, added.join(", "));
assert.match(added[0], /\/prebuilds\/.*\.node$/);
