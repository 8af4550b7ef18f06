// What a refit takes from the model that is live, and how it is checked before it replaces that.
import { PCA } from "../../lib";
import { commandLineIn } from "../cli/support";
import { scratchFolder } from "../io/support";
import { expectClose, expectError } from "../support/assertions";
import { binaryData, factorData } from "../support/data";
import { device } from "../support/device";
import {
  estimators,
  newIncremental,
  newLogistic,
  newPca,
  newProbabilistic,
  stateOf,
} from "../support/estimators";
import { reloaded } from "./support";

const { folder } = scratchFolder();
const [X, Y] = [factorData(80, 5, 1, 2), factorData(80, 5, 2, 2)];

describe("options that were not given", () => {
  const chosen = { nComponents: 3, center: false, normalize: true, whiten: true, scale: true };

  test("are the reference's, also in the file", async () => {
    const live = await newPca(chosen).fit({ ...X, columns: ["a", "b", "c", "d", "e"] });
    const model = await reloaded(await (await newPca().alignTo(live)).fit(X));
    expect(model.options).toEqual(live.options);
    expectClose(await model.transform(Y), await live.transform(Y), 1e-9);
  });

  test("include the number of components", async () => {
    const live = await newPca({ nComponents: 3 }).fit(X);
    for (const create of [newIncremental, newProbabilistic])
      expect((await (await create().alignTo(live)).fit(Y)).nComponents).toBe(3);
    const votes = await newLogistic({ nComponents: 1, maxIter: 3 }).fit(binaryData(50, 5, 1));
    expect((await newLogistic().alignTo(votes)).options.nComponents).toBe(1);
  });

  test("reach a fitted model only where they do not change its fit", async () => {
    const live = await newPca({ nComponents: 2, normalize: true, whiten: true }).fit(X);
    const model = await newPca({ nComponents: 2 }).fit(X);
    const [before, scores] = await Promise.all([model.toBuffer(), model.transform(Y), model.alignTo(live)]);
    expectClose(await model.transform(Y), await live.transform(Y), 1e-9);
    expect(await (await PCA.load(before, { device })).transform(Y)).toEqual(scores);
    const uncentred = await newPca({ nComponents: 2, center: false }).fit(X);
    await expectError(() => model.alignTo(uncentred), "ERR_INVALID_INPUT", { mentions: ["center"] });
    expect(model.options).toMatchObject({ center: true, normalize: true });
  });

  test.each([
    ["center", () => newPca({ center: true })],
    ["normalize", () => newPca({ normalize: false })],
    ["center", () => newIncremental()],
  ])("but a conflict in %s is refused", async (name, create) => {
    const live = await newPca({ nComponents: 2, center: false, normalize: true }).fit(X);
    await expectError(() => create().alignTo(live), "ERR_INVALID_INPUT", { mentions: [name] });
  });

  test("PCA.from takes center", async () => {
    const live = await newPca({ nComponents: 2, center: false }).fit(X);
    const { components, explainedVariance } = live;
    const imported = PCA.from({ components, explainedVariance, center: false, device });
    const model = await (await newPca().alignTo(imported)).fit(X);
    expectClose(await model.transform(Y), await live.transform(Y), 1e-9);
    for (const arrays of [{ center: false, mean: [1, 0, 0, 0, 0] }, {}]) {
      await expectError(() => PCA.from({ components, explainedVariance, ...arrays }), "ERR_INVALID_OPTION", {
        mentions: ["mean"],
      });
    }
  });
});

describe("drift", () => {
  /** Rows whose first axis is turned by this angle. */
  const turned = (angle) =>
    [3, -3].flatMap((length) => [
      [length * Math.cos(angle), length * Math.sin(angle), 0],
      [0, 0, length / 3],
    ]);

  test("adds up over refits that each align to the last, until a rebase", async () => {
    let live = await newPca({ nComponents: 1 }).fit(turned(0));
    const refit = async (angle, options?) =>
      reloaded(await (await newPca().alignTo(live, options)).fit(turned(angle)));
    live = await refit(0.1, { mode: "match" });
    for (const angle of [0.2, 0.3]) live = await refit(angle);
    expect(live.drift.meanAngle).toBeCloseTo(0.3, 9);
    expect((await refit(0.4, { rebase: true })).drift.meanAngle).toBeCloseTo(0.1, 9);
    expect((await live.alignTo(live)).drift.meanAngle).toBeCloseTo(0, 7);
  });

  test("does so on the command line", () => {
    const fit = (angle, ...flags) => {
      const args = ["fit", "-", "-k", "1", "-o", "live.model", "--json", ...flags];
      return JSON.parse(commandLineIn(folder).succeed(args, [["x", "y", "z"], ...turned(angle)].join("\n")));
    };
    fit(0);
    fit(0.1, "--align-to", "live.model");
    expect(fit(0.2, "--align-to", "live.model").drift.meanAngle).toBeCloseTo(0.2, 9);
    expect(fit(0.3, "--align-to", "live.model", "--rebase").drift.meanAngle).toBeCloseTo(0.1, 9);
  });
});

test("options has the defaults filled in, and cannot be changed", () => {
  const { options } = new PCA({ nComponents: 2 });
  expect(options).toEqual({
    nComponents: 2,
    device: "auto",
    precision: "auto",
    copy: true,
    center: true,
    scale: false,
    whiten: false,
    normalize: false,
    solver: "auto",
    seed: 0,
  });
  expect(Object.isFrozen(options)).toBe(true);
});

describe.each(estimators)("a clone of $name", ({ create }) => {
  const [first, second] = [binaryData(50, 5, 1), binaryData(50, 5, 2)];

  test("has its options, names and alignment, and a life of its own", async () => {
    const live = await create().fit({ ...first, columns: ["a", "b", "c", "d", "e"] });
    await live.alignTo(live);
    const [copy, state, scores] = [live.clone(), stateOf(live), await live.transform(second)];
    expect([copy.constructor, copy.options, copy.drift]).toEqual([
      live.constructor,
      live.options,
      live.drift,
    ]);
    copy.components.data.fill(0);
    await copy.partialFit(second);
    expect(stateOf(live)).toEqual(state);

    const other = live.clone();
    expect(stateOf(await live.partialFit(second))).toEqual(stateOf(copy));
    live.dispose();
    expect(await other.transform(second)).toEqual(scores);
    await expectError(() => live.clone(), "ERR_DISPOSED");
  });

  test("that is not fitted keeps the reference that it waits with", async () => {
    const waiting = await create().alignTo(await create().fit(first));
    const copy = waiting.clone();
    const expected = await waiting.fitTransform(second);
    waiting.dispose();
    expect(await copy.fitTransform(second)).toEqual(expected);
  });
});
