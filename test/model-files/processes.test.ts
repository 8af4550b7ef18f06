import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PCA, toRows } from "../../lib";
import { batchesOf, binaryData, factorData, noise, withMissing } from "../support/data";
import { newIncremental, newLogistic, newPca } from "../support/estimators";
import { newPath } from "./support";

const command = (task, ...args) => [join(__dirname, "child.cjs"), task, JSON.stringify(args)];
const runChild = (task, ...args) => spawnSync(process.execPath, command(task, ...args), { encoding: "utf8" });

test("a fit that is resumed in one new process after another ends with the bits of an unbroken one", async () => {
  const sizes = [1, 2, 9, 70, 33, 1000, 85, 100];
  const [real, binary] = [factorData(1300, 14, 1), withMissing(binaryData(1300, 14, 2), 0.1, 3)];
  const fits = [
    [newPca, { nComponents: 4, scale: true }, real],
    [newPca, { solver: "svd" }, real],
    [newPca, { precision: "float32", center: false, nComponents: 0.9 }, real],
    [newIncremental, { nComponents: 4 }, real],
    [newIncremental, { solver: "svd", whiten: true }, real],
    [newLogistic, { maxIter: 10 }, binary],
    [
      newLogistic,
      { maxIter: 10, precision: "float32", init: { W: noise(14, 2, 4), b: Array(14).fill(0) } },
      binary,
    ],
  ];
  const checkpoints = [];
  const unbroken = [];
  for (const [create, options, X] of fits) {
    const [path, rowsFile, batches] = [newPath(), newPath(), batchesOf(X, ...sizes)];
    writeFileSync(rowsFile, JSON.stringify(batches.map(toRows)));
    const model = await create(options).partialFit(batches[0]);
    // Only a latent model needs the rows of its warm-up for this.
    const rows = create === newLogistic;
    await model.save(path, { metadata: { done: 1 }, rows });
    checkpoints.push({ path, rowsFile, rows });
    for (const batch of batches.slice(1)) await model.partialFit(batch);
    unbroken.push(await model.toBuffer({ metadata: { done: sizes.length }, rows }));
  }
  for (const count of [1, 1, 2, 1, 2]) {
    expect(runChild("resume", checkpoints, count)).toMatchObject({ status: 0, stderr: "" });
  }
  expect(checkpoints.map(({ path }, i) => readFileSync(path).equals(unbroken[i]))).toEqual(
    fits.map(() => true),
  );
});

describe("a save over an older model", () => {
  const modelOf = (seed) =>
    PCA.from({ components: noise(1, 900, seed), mean: noise(1, 900, seed).data, explainedVariance: [seed] });
  const source = newPath();
  let older: Buffer;
  let newer: Buffer;
  beforeAll(async () => {
    [older, newer] = await Promise.all([modelOf(1).toBuffer(), modelOf(2).toBuffer()]);
    writeFileSync(source, newer);
  });

  function occupiedPath() {
    const path = newPath();
    writeFileSync(path, older);
    return path;
  }

  function contentsOf(path) {
    const file = readFileSync(path);
    return file.equals(older) ? "older" : file.equals(newer) ? "newer" : "neither";
  }

  test("syncs its data before the rename and its folder after, and killed at any step leaves one or the other", () => {
    const steps = JSON.parse(runChild("copy", source, occupiedPath()).stdout);
    expect(steps.join(", ")).toMatch(/^open draft, chmod, (write, )+sync, rename, open folder, sync$/);
    const found = steps.map((_, step) => {
      const path = occupiedPath();
      expect(runChild("copy", source, path, step).signal).toBe("SIGKILL");
      return contentsOf(path);
    });
    expect(found).toEqual(steps.map((_, step) => (step > steps.indexOf("rename") ? "newer" : "older")));
  });

  test("that runs out of room rejects, and leaves the older one and no draft", () => {
    const path = occupiedPath();
    const limited = [
      "-c",
      'ulimit -f 8 && exec "$@"',
      "bash",
      process.execPath,
      ...command("copy", source, path),
    ];
    expect(JSON.parse(spawnSync("bash", limited, { encoding: "utf8" }).stdout).at(-1)).toBe("EFBIG");
    expect([contentsOf(path), readdirSync(dirname(path))]).toEqual(["older", ["model.safetensors"]]);
  });
});
