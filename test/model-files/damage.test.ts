import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { load, PcaError } from "../../lib";
import { addon } from "../../lib/native/addon";
import { expectError } from "../support/assertions";
import { binaryData, sliceRows } from "../support/data";
import { estimators, newLogistic, newPca, newProbabilistic } from "../support/estimators";
import { edited, newPath, putTogether, takeApart } from "./support";

const X = binaryData(30, 4, 1);
const refused = (file, ...mentions) => expectError(() => load(file), "ERR_BAD_MODEL_FILE", { mentions });
const codeOf = (promise) => promise.then(() => "loaded").catch((error) => error.code ?? error.stack);

describe.each(estimators)("a file of $name is refused", ({ create }) => {
  const saved = create()
    .fit(X)
    .then((model) => model.toBuffer({ metadata: { offset: 30 } }));

  test("if it is cut at any length, or has grown", async () => {
    const file = await saved;
    const codes = new Set();
    for (let length = 0; length < file.length; length++)
      codes.add(await codeOf(load(file.subarray(0, length))));
    expect([...codes]).toEqual(["ERR_BAD_MODEL_FILE"]);
    const path = newPath();
    for (const bytes of [
      file.subarray(0, 60),
      file.subarray(0, -8),
      Buffer.concat([file, Buffer.alloc(8)]),
    ]) {
      writeFileSync(path, bytes);
      await refused(path, "cut short or altered");
    }
  });

  test("if a bit flips in any byte", async () => {
    const file = Buffer.from(await saved);
    const codes = new Set();
    for (let at = 0; at < file.length; at++) {
      file[at] ^= 1 << (at % 7);
      codes.add(await codeOf(load(file)));
      file[at] ^= 1 << (at % 7);
    }
    expect([...codes]).toEqual(["ERR_BAD_MODEL_FILE"]);
    expect(await codeOf(load(file))).toBe("loaded");
  });

  test("if any stretch is replaced by other bytes", async () => {
    const file = await saved;
    const splice = fc.tuple(fc.nat(file.length), fc.nat(40), fc.uint8Array({ maxLength: 40 }));
    const property = fc.asyncProperty(splice, async ([at, removed, added]) => {
      const altered = Buffer.concat([file.subarray(0, at), added, file.subarray(at + removed)]);
      fc.pre(!altered.equals(file));
      await refused(altered);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("if, under a valid checksum, a tensor is missing, unknown, misshapen or not a number", async () => {
    const file = await saved;
    await refused(
      edited(file, ({ tensors }) => (tensors.extra = { shape: [], values: [1] })),
      "extra",
    );
    for (const name of Object.keys(takeApart(file).tensors)) {
      await refused(
        edited(file, ({ tensors }) => tensors[name].values.fill(Number.NaN)),
        name,
      );
      await refused(edited(file, ({ tensors }) => tensors[name].shape.unshift(1)));
      // Without one of these it is a sound model, which cannot be resumed, has no measured residuals or
      // clips no cell.
      if (
        !["resume.totals", "resume.scatter", "residualMoments", "cellLimits", "limits.fitted"].includes(name)
      )
        await refused(edited(file, ({ tensors }) => delete tensors[name]));
    }
  });
});

test("a file from another writer gives a model or a coded error, whatever it holds", async () => {
  const models = estimators.flatMap(({ create }) => [
    create().fitSync(X),
    create().partialFitSync(X),
    create().partialFitSync(sliceRows(X, 0, 1)),
  ]);
  const files = await Promise.all([...models, newPca().fitSync(sliceRows(X, 0, 3))].map((m) => m.toBuffer()));
  const value = fc.oneof(fc.constantFrom(0, -1, 1, 2, 0.5, 1e300, 1e-300, 2 ** 53 - 1), fc.double());
  const change = fc.oneof(
    value.map((x) => (tensor) => tensor.values.fill(x)),
    fc.tuple(fc.nat(), value).map(
      ([at, x]) =>
        ({ values }) =>
          values.fill(x, at % values.length, (at % values.length) + 1),
    ),
    fc.nat(6).map((length) => (tensor) => {
      if (tensor.shape.length > 0) tensor.shape[0] = length;
      tensor.values = Array(tensor.shape.reduce((a, b) => a * b, 1)).fill(1);
    }),
  );
  const seen = new Set();
  const attempt = (promise) =>
    promise.catch((error) => {
      if (!(error instanceof PcaError)) throw error;
      seen.add(error.code);
    });
  const property = fc.asyncProperty(
    fc.constantFrom(...files),
    fc.nat(),
    change,
    async (file, pick, apply) => {
      const altered = edited(file, ({ tensors }) => {
        const all = Object.values(tensors);
        apply(all[pick % all.length]);
      });
      const model = await attempt(load(altered));
      if (!model) return;
      seen.add("loaded");
      for (const method of ["transform", "partialFit", "transform"]) await attempt(model[method](X));
      model.dispose();
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 400 });
  expect([...seen]).toEqual(expect.arrayContaining(["loaded", "ERR_BAD_MODEL_FILE"]));
});

describe("a posterior is refused, under a valid checksum,", () => {
  const binary = binaryData(300, 8, 1);
  const bayes = newLogistic({ method: "bayes", maxIter: 5 }).fitSync(binary).toBuffer();
  const probabilistic = newProbabilistic({ maxComponents: 2, scale: true, maxIter: 5 })
    .fitSync(binary)
    .toBuffer();
  const withOptions = async (file, changes) =>
    edited(await file, ({ fields }) => {
      fields.options = JSON.stringify({ ...JSON.parse(fields.options), ...changes });
    });

  test.each([
    ["weightCovariances", bayes, "covariances"],
    ["resume.priors", bayes, "priors"],
    ["resume.totals", bayes, "totals"],
    ["weightCovariances", probabilistic, "covariances"],
    ["weights", probabilistic, "weights"],
    ["resume.priors", probabilistic, "priors"],
    ["resume.totals", probabilistic, "totals"],
  ])("if %s is too short (%#)", async (name, file, word) => {
    const shortened = edited(await file, ({ tensors: { [name]: tensor } }) => {
      tensor.values.length -= tensor.shape[1] ?? 1;
      tensor.shape[0]--;
    });
    await refused(shortened, word);
  });

  test.each(["columnUnits", "noisePrecisions", "scale", "scoreScales", "columnNoise"])(
    "if %s is negative",
    async (name) =>
      refused(
        edited(await probabilistic, ({ tensors }) => tensors[name].values.fill(-1)),
        name,
      ),
  );

  test("if its options describe another model", async () => {
    await refused(await withOptions(bayes, { method: "tipping" }), "does not belong");
    await refused(
      await withOptions(newLogistic({ method: "tipping" }).fitSync(binary).toBuffer(), {
        method: "bayes",
        ridge: undefined,
      }),
    );
    await refused(await withOptions(probabilistic, { scale: false }), "scale");
    await refused(await withOptions(probabilistic, { maxComponents: 1 }), "maxComponents");
  });
});

describe("the message says that a file is", () => {
  const saved = newPca()
    .fit(X)
    .then((model) => model.toBuffer());
  const withFields = async (changes) => edited(await saved, ({ fields }) => Object.assign(fields, changes));

  test("empty, or foreign", async () => {
    await refused(Buffer.alloc(0), "empty");
    await refused(join(__dirname, "..", "data", "wine.csv"), "did not write it");
    await refused(readFileSync(join(__dirname, "..", "io", "fixtures", "f8-little.npy")), "NUMPY");
    await refused(
      putTogether(takeApart(await saved), (header) => delete header.__metadata__.format),
      "PCA.from",
    );
  });

  test("from a newer release", async () => {
    await refused(await withFields({ version: "5" }), "version 5", "Upgrade");
    await refused(await withFields({ kind: "kernel" }), "kernel", "Upgrade");
    await refused(await withFields({ options: '{"sparsity":1}' }), "sparsity", "newer");
  });

  test("at odds with itself", async () => {
    await refused(await withFields({ version: "0" }));
    await refused(await withFields({ kind: "constructor" }), "constructor");
    for (const options of [
      "",
      "null",
      "[]",
      '{"nComponents":3}',
      '{"scale":true}',
      '{"featureNames":["a"]}',
    ]) {
      await refused(await withFields({ options }));
    }
    await refused(await withFields({ metadata: "{" }), "metadata");
  });
});

describe("nothing is allocated for a header that claims", () => {
  const saved = newPca({ nComponents: 1 })
    .fit(X)
    .then((model) => model.toBuffer());
  afterEach(() => jest.restoreAllMocks());

  async function expectNoAllocation(file) {
    const path = newPath();
    writeFileSync(path, file);
    const RealArray = Float64Array;
    const buffers = jest.spyOn(Buffer, "alloc");
    const arrays = jest.spyOn(globalThis, "Float64Array").mockImplementation((size) => new RealArray(size));
    const models = jest.spyOn(addon(), "Model");
    for (const source of [file, path]) await refused(source);
    expect(buffers).toHaveBeenCalled();
    expect(Math.max(...buffers.mock.calls.map(([size]) => size))).toBeLessThanOrEqual(file.length);
    expect([arrays.mock.calls, models.mock.calls]).toEqual([[], []]);
  }

  test.each([90_000_000n, 2n ** 40n, 2n ** 64n - 1n])("a length of %d", async (length) => {
    const file = Buffer.from(await saved);
    file.writeBigUInt64LE(length);
    await expectNoAllocation(file);
  });

  test.each([1e4, 2 ** 24, 2 ** 32, -4, 0.5])("%d columns, in every shape and offset", async (cols) => {
    const file = putTogether(takeApart(await saved), ({ __metadata__, ...entries }) => {
      let end = 0;
      for (const entry of Object.values(entries)) {
        entry.shape = entry.shape.map((length) => (length === X.cols ? cols : length));
        entry.data_offsets = [end, end + 8 * entry.shape.reduce((a, b) => a * b, 1)];
        end = entry.data_offsets[1];
      }
    });
    await expectNoAllocation(file);
  });

  test.each([
    ["a vast shape over little data", { shape: [1, 1e9] }],
    ["data that overlap", { data_offsets: [8, 40] }],
    ["another type", { dtype: "F32" }],
  ])("%s", async (_, claim) => {
    const lie = (header) => Object.assign(header.components, claim);
    await expectNoAllocation(putTogether(takeApart(await saved), lie));
  });
});
