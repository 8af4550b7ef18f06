import { describeStandIn } from "../native/built";
import { runScenario } from "./child";

const as = (model: string) => ({ PCA_STAND_IN_MODEL: model });
const ROWS = 100_000;
const SMALL_CARD = { PCA_STAND_IN_MEMORY: String(128 << 20) };

describeStandIn("float32 singular values of 100,000 rows of 1% ones are within 5e-6 of float64", () => {
  test.each([
    ["PCA", 64, {}, as("T4")],
    // With six processors, the wider goes to syrk. On the small card, slices are folded a few at a time.
    ["PCA", 100, {}, {}],
    ["PCA", 130, {}, {}],
    ["IncrementalPCA", 100, { batchSize: ROWS }, SMALL_CARD],
    ["IncrementalPCA", 130, { batchSize: ROWS }, SMALL_CARD],
  ])("%s of %i columns, %j, on %j", (kind, cols, options, card) => {
    const error = runScenario("singleError", card, kind, ROWS, cols, options);
    expect(error).toBeLessThan(5e-6);
    // Otherwise the fit ran in double.
    expect(error).toBeGreaterThan(1e-10);
  });
});

describeStandIn.each(["T4", "L4", "A100", "H100"])("with the plans of the %s", (model) => {
  test.each([
    ["PCA", 5000, 110, {}],
    ["IncrementalPCA", 5000, 110, { batchSize: 2500 }],
    ["LogisticPCA", 2100, 24, { maxIter: 2, tol: 0 }],
  ])("%s of %i × %i agrees with the CPU", (kind, rows, cols, options) => {
    const { device, distance } = runScenario("fitBesideCpu", as(model), kind, rows, cols, options);
    expect(device).toBe("cuda");
    expect(distance).toBeLessThan(1e-9);
  });
});

describeStandIn("an eigenproblem", () => {
  test.each([
    [96, "the host, as it is small", 0],
    [97, "the card", 1],
    [120, "the card", 1],
    [121, "the host, as cuSOLVER refuses it", 0],
  ])("of order %i is solved by %s", (order, _, solverCalls) => {
    const card = { ...as("L4"), PCA_STAND_IN_MOST_ORDER: "120" };
    const { distance, ...rest } = runScenario("fitBesideCpu", card, "PCA", 600, order, {
      solver: "covariance",
    });
    expect(rest).toEqual({ device: "cuda", solverCalls });
    expect(distance).toBeLessThan(1e-9);
  });

  test.each([
    ["11.4.4", 110_404, 0],
    ["11.4.5", 110_405, 1],
  ])("goes to cuSOLVER %s only if that is sound", (_, version, calls) => {
    const card = { ...as("L4"), PCA_STAND_IN_CUSOLVER: String(version) };
    const { distance, solverCalls } = runScenario("fitBesideCpu", card, "PCA", 600, 110, {
      solver: "covariance",
    });
    expect(solverCalls).toBe(calls);
    expect(distance).toBeLessThan(1e-9);
  });
});

describeStandIn("a factorisation that cuSOLVER gives up is redone on the host", () => {
  test.each([
    ["the eigensolver", "covariance", "info:1"],
    ["QR", "svd", "info:1"],
    ["the SVD", "svd", "info:2"],
  ])("%s", (_, solver, failure) => {
    const { distance, solverCalls } = runScenario(
      "fitBesideCpu",
      as("L4"),
      "PCA",
      600,
      110,
      { solver },
      failure,
    );
    expect(solverCalls).toBeGreaterThanOrEqual(Number(failure.at(-1)));
    expect(distance).toBeLessThan(1e-9);
  });
});
