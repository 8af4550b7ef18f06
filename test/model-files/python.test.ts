// Runs the examples in docs/model-files.md. It fetches a Python with scikit-learn.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { load, toRows } from "../../lib";
import { loadDataset } from "../../scripts/datasets";
import { peerPython } from "../../scripts/toolchain/environments";
import { projectRoot } from "../../scripts/toolchain/run";
import { expectClose } from "../support/assertions";
import { sliceRows } from "../support/data";
import { newIncremental, newLogistic, newPca } from "../support/estimators";
import { newFolder, takeApart } from "./support";

const X = loadDataset("wine").matrix;
const manual = readFileSync(join(projectRoot, "docs", "model-files.md"), "utf8");

const example = (heading, language) =>
  manual.split(`\n## ${heading}\n`)[1].split(`\`\`\`${language}\n`)[1].split("```")[0];

/** Runs code that has the wine data as X, and gives the value of an expression after it. */
function runPython(cwd, code, result) {
  const opening = "import json, sys, numpy\nX = numpy.array(json.load(sys.stdin))";
  const program = `${opening}\n${code}\nprint(json.dumps(${result}))`;
  const input = JSON.stringify(toRows(X));
  return JSON.parse(execFileSync(peerPython(), ["-c", program], { cwd, input, encoding: "utf8" }));
}

const alignedWith = async (options, how?) =>
  newPca().alignTo(await newPca({ nComponents: 3, ...options }).fit(sliceRows(X, 0, 90)), how);

describe("with Python's safetensors", () => {
  test.each([
    ["a scaled and whitened PCA", () => newPca({ nComponents: 4, scale: true, whiten: true })],
    ["a rotated PCA", () => newPca({ nComponents: 3, scale: true, rotation: "varimax" })],
    ["a PCA of unit scores", () => newPca({ nComponents: 3, center: false, normalize: true })],
    ["an aligned PCA", () => alignedWith({ scale: true, whiten: true, normalize: true })],
    ["a matched PCA", () => alignedWith({}, { mode: "match" })],
    ["an IncrementalPCA", () => newIncremental({ nComponents: 3 })],
  ])("%s goes to scikit-learn", async (_, create) => {
    const [folder, model] = [newFolder(), await (await create()).fit(X)];
    await model.save(join(folder, "model.safetensors"));
    const scores = runPython(folder, example("To scikit-learn", "python"), "Z.ravel().tolist()");
    expectClose(scores, (await model.transform(X)).data, 1e-10);
  });

  test("a model comes from scikit-learn", async () => {
    const cwd = newFolder();
    const scores = runPython(
      cwd,
      example("From scikit-learn", "python"),
      "pca.transform(X).ravel().tolist()",
    );
    mkdirSync(join(cwd, "node_modules"));
    symlinkSync(projectRoot, join(cwd, "node_modules", "pca-native"));
    execFileSync(process.execPath, ["--input-type=module"], {
      cwd,
      input: example("From scikit-learn", "js"),
    });
    expectClose((await (await load(join(cwd, "imported.safetensors"))).transform(X)).data, scores, 1e-10);
  });

  test("every tensor of a logistic model is read, and those of a model of one row", async () => {
    const folder = newFolder();
    const models = [
      newLogistic().partialFitSync([
        [1, 0, null],
        [0, 1, 1],
        [1, 1, 0],
      ]),
      newIncremental().partialFitSync([[1, 2]]),
    ];
    await Promise.all(
      models.map((model, i) => model.save(join(folder, `${i}`), { metadata: { note: "größe" } })),
    );
    const found = runPython(
      folder,
      "from safetensors.numpy import load_file",
      '[{name: {"shape": a.shape, "values": a.ravel().tolist()} for name, a in load_file(i).items()} for i in "01"]',
    );
    expect(found).toEqual(models.map((_, i) => takeApart(readFileSync(join(folder, `${i}`))).tensors));
  });
});
