// The README's example and the command line, on any system. With the argument "wasm", that build must be the one to run.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { readFileSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const installed = dirname(require.resolve("pca-native/package.json"));
const node = (...args) => execFileSync(process.execPath, args, { encoding: "utf8", timeout: 300_000 });
const command = (...args) => node(join(installed, "dist", "tools", "cli", "main.js"), ...args);

const { build } = JSON.parse(command("doctor", "--json"));
assert.match(build.kind, process.argv[2] === "wasm" ? /^wasm$/ : /^(native|wasm)$/);

writeFileSync(
  "example.mjs",
  /^```js\n(.*?)^```/ms.exec(readFileSync(join(installed, "README.md"), "utf8"))[1],
);
const printed = node("example.mjs");
assert.match(printed, /^10000 8 /);
assert.doesNotMatch(printed, /NaN|undefined/);

command("fit", "points.csv", "-k", "2", "-o", "points.model", "--report", "points.html");
assert.match(readFileSync("points.html", "utf8"), /<svg/);
const [header, first] = command("transform", "points.model", "points.csv").split(/\r?\n/);
assert.equal(header, "name,PC1,PC2");
assert.ok(Math.abs(Number(first.split(",")[1]) - 3) < 1e-12, first);
console.log(`ok on the ${build.kind} build. ${build.reason}`);
