import { contest } from "../../bench/cases/best-peer";
import { onEmbeddings, pca, shapeMaker } from "../../bench/cases/workloads";
import { Contestant } from "../../bench/harness/contestant";
import type { Precision } from "../../bench/harness/protocol";

type Behaviour = [seconds: number | Error, error: number];

const answerWith = (error: number) => ({ singularValues: [2, 1 + error], components: [1, 0, 0, 1] });

/** The row of a fit, among workers that take the given time and err by the given amount. */
function measure(sides: Record<string, Behaviour>, input: Precision = "float32") {
  const session = {
    options: {},
    patience: (repeats: number) => repeats < 3,
    absence: async (library: string) => (library in sides ? undefined : `no ${library}`),
    gemmRate: async () => undefined,
    consultOnce: async () => answerWith(0),
    enter({ library, precision }) {
      expect(precision).toBeUndefined();
      const [seconds, error] = sides[library];
      async function ask({ op }) {
        if (op === "run" && seconds instanceof Error) throw seconds;
        return op === "run" ? seconds : answerWith(error);
      }
      return Contestant.enter({ ask } as never, { device: "cpu" } as never, false);
    },
  };
  const peers = (["oneDAL", "scikit-learn", "Faiss"] as const).map((library) => ({ name: library, library }));
  const work = onEmbeddings(pca(shapeMaker(false)(4, 2, 2), "fit"), { precision: input });
  return contest(session as never, work, peers);
}

test("the ratio is against the fastest peer that is right, and a faster one that is not is shown", async () => {
  const { ratio, note } = await measure({
    "pca-native": [0.25, 0],
    oneDAL: [1, 1e-6],
    "scikit-learn": [0.125, 0.05],
    Faiss: [0.5, 1e-4],
  });
  expect(ratio).toBe(2);
  expect(note).toBe("scikit-learn 125 ms (inexact: error 5e-2); **Faiss** (error 1e-4); oneDAL 1 s");
});

test("our answer is held to 1e-5 on float32 input, and to 1e-9 on float64", async () => {
  const erring = (error: number, input: Precision) =>
    measure({ "pca-native": [0.25, error], oneDAL: [1, 0] }, input);
  expect((await erring(2e-6, "float32")).ratio).toBe(4);
  await expect(erring(1e-4, "float32")).rejects.toThrow("singularValues by 1.0e-4");
  await expect(erring(2e-6, "float64")).rejects.toThrow("singularValues by 2.0e-6");
});

test("with no peer that is right there is no ratio, and a missing peer is named", async () => {
  const { ratio, note } = await measure({
    "pca-native": [0.25, 0],
    oneDAL: [1, 0.5],
    Faiss: [1, Number.NaN],
  });
  expect(ratio).toBeUndefined();
  expect(note).toMatch(/No peer is right.*scikit-learn is missing/);
});

test("a peer that gives up is named, and the others still count", async () => {
  const { ratio, note } = await measure({
    "pca-native": [0.25, 0],
    oneDAL: [new Error("no"), 0],
    Faiss: [1, 0],
  });
  expect(ratio).toBe(4);
  expect(note).toContain("oneDAL fails (no)");
});
