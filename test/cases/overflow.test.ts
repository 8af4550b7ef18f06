// A result that its type cannot hold is an error in every read of a linear model.
import { PCA } from "../../lib";
import { toCsr } from "../sparse/support";
import { expectError, expectRelative } from "../support/assertions";
import { factorData, matrixOf } from "../support/data";
import { device } from "../support/device";
import { linearEstimators } from "../support/estimators";

// The first score stays finite, and the second is 1.4 times a row's last two cells where they are equal.
const imported = (options = {}) =>
  PCA.from({
    components: [
      [1, 0, 0],
      [0, 0.6, 0.8],
    ],
    mean: [0, 0, 0],
    explainedVariance: [1, 1],
    device,
    ...options,
  });
const rowsWith = (Type, size) => ({ rows: 3, cols: 3, data: Type.of(1, 2, 3, 4, 5, 6, 1, size, size) });
const overflows = (read) => expectError(read, "ERR_NUMERICAL", { mentions: ["overflowed"] });

describe.each([
  ["float64", Float64Array, 1.7e308],
  ["float32", Float32Array, 3.4e38],
])("in %s", (_, Type, size) => {
  const X = rowsWith(Type, size);

  test("a score out of range is refused with its row, however it is asked for", async () => {
    await expectError(() => imported().transform(X), "ERR_NUMERICAL", { mentions: ["row 2"] });
    await overflows(() => imported().transformSync(X));
    await overflows(() => imported().transformRow(X.data.subarray(6)));
    await overflows(() => imported({ precision: "float32" }).transform(X));
    await overflows(() => imported({ normalize: true }).transform(X));
    const sparse = toCsr(X);
    await overflows(() => imported().transform({ ...sparse, data: Type.from(sparse.data) }));
  });

  test("a huge score within range is given", async () => {
    expectRelative([(await imported().transform(rowsWith(Type, size / 4))).data[5]], [0.35 * size], 1e-6);
  });

  test("a row far wider than its scores is checked too", async () => {
    const model = imported({ components: [[0, 0.6, 0.8]], explainedVariance: [1], scale: [1, 1, 2] });
    const rebuild = (score) => model.inverseTransform({ rows: 1, cols: 1, data: Type.of(score) });
    await overflows(() => rebuild(size));
    expectRelative([(await rebuild(size / 2)).data[2]], [0.8 * size], 1e-6);
    await expectError(() => rebuild(Number.NaN), "ERR_INVALID_INPUT");
  });

  test("a rebuilt cell out of range is refused", () =>
    overflows(() =>
      imported({ scale: [1, 1, 2] }).inverseTransform({ rows: 1, cols: 2, data: Type.of(1, size) }),
    ));
});

describe.each(linearEstimators)("$name", ({ create }) => {
  test.each(["reconstructionError", "scoreSamples", "diagnose"])(
    "%s refuses a square out of range",
    async (method) => {
      const model = await create().fit(factorData(60, 5, 1));
      const far = matrixOf(1, 5, () => 1e200);
      await overflows(() => model[method](far));
      await overflows(() => model[method](toCsr(far)));
    },
  );

  test("diagnose refuses a T² out of range, where there is no residual", async () => {
    const model = await create().fit(factorData(60, 2, 1));
    await overflows(() => model.diagnose([[1e160, 1e160]]));
  });
});
