import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { load } from "../../lib";
import { expectError } from "../support/assertions";
import { batchesOf, binaryData, factorData, withCell } from "../support/data";
import { estimators, newPca, stateOf } from "../support/estimators";
import { gatedSource } from "../support/gate";
import { newFolder, newPath } from "./support";

const [A, B, C] = batchesOf(binaryData(120, 6, 1), 40);
const rowsIn = async (file) => (await load(await file)).nSamplesSeen;

describe.each(estimators)("among $name's updates, a save", ({ create }) => {
  test("holds those called before it, and none after", async () => {
    const [model, path, gate] = [create(), newPath(), gatedSource([A], [B])];
    const calls = [model.partialFit(gate.source), model.save(path), model.partialFit(C), model.toBuffer()];
    calls.push(model.fit(A));
    await gate.reached;
    expect(readdirSync(dirname(path))).toEqual([]);
    gate.open();
    const [, , , file] = await Promise.all(calls);
    const expected = await create().partialFit([A, B]);
    expect(stateOf(await load(path))).toEqual(stateOf(expected));
    expect(stateOf(await load(file))).toEqual(stateOf(await expected.partialFit(C)));
  });

  test("does not take in a blocking update that follows it", async () => {
    const model = create();
    const update = model.partialFit(A);
    const files = Array.from({ length: 5 }, () => model.toBuffer());
    (await update).partialFitSync(B);
    files.push(model.toBuffer());
    model.partialFitSync(C);
    expect(await Promise.all(files.map(rowsIn))).toEqual([40, 40, 40, 40, 40, 80]);
  });

  test("rejects if one that it waited for failed, and leaves the old file", async () => {
    const [model, path] = [await create().partialFit(A), newPath()];
    await model.save(path);
    const [failed, , saved] = await Promise.allSettled([
      model.partialFit(withCell(B, 3, 1, Infinity)),
      model.partialFit(C),
      model.save(path, { metadata: { batches: 3 } }),
    ]);
    expect(saved).toEqual({ status: "rejected", reason: expect.objectContaining({ row: 3, column: 1 }) });
    expect(saved.reason).toBe(failed.reason);
    expect(await rowsIn(path)).toBe(40);
    await model.save(path);
    expect(await rowsIn(path)).toBe(80);
  });
});

describe("save", () => {
  const [model, other] = [newPca().fitSync(A), newPca().fitSync([A, B])];

  test("lands in call order on one path, though the first is slower", async () => {
    const [large, path] = [await newPca().fit(factorData(510, 500, 1)), newPath()];
    await Promise.all([large.save(path), model.save(path)]);
    expect(await rowsIn(path)).toBe(40);
    expect(readdirSync(dirname(path))).toEqual(["model.safetensors"]);
  });

  test("is stopped by dispose, and leaves the old file alone", async () => {
    const [doomed, path] = [await newPca().fit([A, B]), newPath()];
    await model.save(path);
    const saving = doomed.save(path);
    doomed.dispose();
    await expectError(() => saving, "ERR_DISPOSED");
    expect(readFileSync(path).equals(await model.toBuffer())).toBe(true);
    expect(readdirSync(dirname(path))).toEqual(["model.safetensors"]);
  });

  test("writes through a link, dangling or not, and keeps the file's mode", async () => {
    const [target, link] = [newPath(), newPath()];
    symlinkSync(target, link);
    await model.save(link);
    chmodSync(target, 0o660);
    await other.save(link);
    expect([lstatSync(link).isSymbolicLink(), statSync(target).mode & 0o777]).toEqual([true, 0o660]);
    expect(await rowsIn(target)).toBe(80);
  });

  test("refuses a folder, and does not make one", async () => {
    const folder = newFolder();
    await expectError(() => model.save(folder), "ERR_INVALID_OPTION", { mentions: ["regular file"] });
    await expect(model.save(join(folder, "missing", "model"))).rejects.toMatchObject({ code: "ENOENT" });
    expect(readdirSync(folder)).toEqual([]);
  });
});
