// The embeddings' fits on real data, whose spectra nobody chose.
import { loadEmbeddingMatrix } from "../data/embeddings";
import { loadFashion } from "../data/fashion";
import { testTable } from "../data/tables";
import type { DataFile } from "../harness/protocol";
import type { Session, Stored } from "../harness/session";
import { contest } from "./best-peer";
import { caseOf, type Plan, sharedMeasurement } from "./case";
import { batch, fitContests, sides } from "./embeddings";
import { named, type Shape, shapeMaker } from "./workloads";

interface DataSet {
  name: string;
  title: string;
  shape: Shape;
  load(): Stored | Promise<Stored>;
}

const asFloats = (X: Stored, divisor = 1): Stored => ({
  ...X,
  data: new Float32Array(X.data).map((value) => value / divisor),
});

function dataSets(quick: boolean): DataSet[] {
  const shape = shapeMaker(false);
  if (quick) {
    // These need no download.
    const load = (): Stored => {
      const digits = testTable("digits");
      return { ...digits, data: Uint8Array.from(digits.data) };
    };
    return [{ name: "digits", title: "Digits, bytes", shape: shape(1797, 64, 8, 256), load }];
  }
  const [vectors, images] = [shape(60_000, 300, 64, batch), shape(70_000, 784, 64, batch)];
  return [
    { name: "words", title: "Words", shape: vectors, load: () => loadEmbeddingMatrix("words", "usual") },
    {
      name: "definitions",
      title: "Definitions",
      shape: vectors,
      load: () => loadEmbeddingMatrix("definitions", "usual"),
    },
    { name: "fashion", title: "Fashion-MNIST", shape: images, load: () => asFloats(loadFashion(), 255) },
    { name: "fashion-bytes", title: "Fashion-MNIST, bytes", shape: images, load: loadFashion },
  ];
}

/** The peers work in floats, so they get bytes converted, off the clock. */
async function store(
  session: Session,
  { load }: DataSet,
): Promise<{ ours: DataFile; theirs: DataFile } | { skipped: string }> {
  let X: Stored;
  try {
    X = await load();
  } catch (error) {
    return { skipped: `the data is missing: ${(error as Error).message}` };
  }
  const ours = session.store(X);
  return { ours, theirs: X.data instanceof Uint8Array ? session.store(asFloats(X)) : ours };
}

export function realDataPlans(quick: boolean): Plan[] {
  const sets = dataSets(quick);
  const stored = sharedMeasurement(store);
  return Object.entries(fitContests).map(([name, { title, workload, peers, target }]) => {
    const id = `real-${name}`;
    const cases = sets.map((set) =>
      caseOf(
        id,
        named(set.name, set.title, workload(set.shape)),
        async (session, work) => {
          const files = await stored(session, set);
          if ("skipped" in files) return files;
          return contest(session, { ...work, data: files.ours }, peers(work), files.theirs);
        },
        target,
      ),
    );
    return { id, title: `${title}, on real data`, kind: "speed", sides, cases, hasMean: true };
  });
}
