// What "auto" chooses on machines with the rates of a data sheet.
import { describeStandIn } from "../native/built";
import { runScenario } from "./child";

/** Peak TFLOP/s, with tensor cores for float64, and 80% of 16 PCIe lanes. */
const card = (float64, float32, pcie) => ({
  card: [float64 * 1e12, float32 * 1e12],
  upload: 0.8 * 15.75e9 * 2 ** (pcie - 3),
});
const CARDS = {
  T4: card(0.254, 8.1, 3),
  L4: card(0.473, 30.3, 4),
  A100: card(19.5, 19.5, 4),
  H100: card(51, 51, 5),
};
const ALL = Object.keys(CARDS);
const FAST_IN_FLOAT64 = ["A100", "H100"];
/** One core of the server in docs/performance.md, in float64 and float32. */
const CORE = [57e9, 103e9];
const CORE_COUNTS = [2, 8, 48];

const SINGLE = { precision: "float32" };
const batches = (batchSize) => ["IncrementalPCA", 1e6, 768, { nComponents: 64, batchSize }];

// Each comment has the seconds worked out on paper: 2, 8 and 48 cores, then the four cards.
const FITS = [
  // 5.2, 1.3, 0.22; 2.8, 1.5, 0.27, 0.13
  ["tall PCA", ["PCA", 1e6, 768], [ALL, FAST_IN_FLOAT64, ["H100"]]],
  // 2.9, 0.72, 0.12; 0.32, 0.14, 0.15, 0.07
  ["tall PCA in float32", ["PCA", 1e6, 768, SINGLE], [ALL, ALL, ["H100"]]],
  // 0.022 and less; the upload alone takes 0.025 and more
  ["narrow PCA", ["PCA", 1e7, 16], [[], [], []]],
  // 1.1 and less; the launches alone take 19
  ["IncrementalPCA, batches of 16", batches(16), [[], [], []]],
  // 10, 2.6, 0.43; 5.2, 2.8, 0.39, 0.23
  ["IncrementalPCA, batches of 4,096", batches(4096), [ALL, FAST_IN_FLOAT64, ["H100"]]],
  // 3.0, 0.74, 0.12; 1.4, 0.74, 0.04, 0.02
  [
    "LogisticPCA",
    ["LogisticPCA", 1e5, 512, { nComponents: 8, precision: "float64" }],
    [ALL, FAST_IN_FLOAT64, FAST_IN_FLOAT64],
  ],
  // 1.6, 0.41, 0.07; 0.07, 0.03, 0.03, 0.02
  [
    "LogisticPCA in float32",
    ["LogisticPCA", 1e5, 512, { nComponents: 8, ...SINGLE }],
    [ALL, ALL, ["L4", "A100", "H100"]],
  ],
  // 0.002 and less; the launches alone take 0.006
  ["a small LogisticPCA", ["LogisticPCA", 2000, 64], [[], [], []]],
];

describeStandIn("the warm cards that take", () => {
  const fits = FITS.map(([, fit]) => fit);
  const places = {};
  beforeAll(() => {
    for (const name of ALL)
      places[name] = runScenario("warmChoices", {}, CARDS[name], CORE, CORE_COUNTS, fits);
  });

  test.each(FITS)("%s", (_, fit, expected) => {
    const takers = (_, machine) => ALL.filter((name) => places[name][fits.indexOf(fit)][machine] === "cuda");
    expect(CORE_COUNTS.map(takers)).toEqual(expected);
  });
});
