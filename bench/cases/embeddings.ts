// The async calls on float32 embeddings, and on awkward variants of them, beside the best peer.
import type { Target } from "../harness/results";
import { contest, type Peer } from "./best-peer";
import { caseOf, type Plan, type Workload } from "./case";
import {
  fewIfQuick,
  incremental,
  named,
  onEmbeddings,
  pca,
  projection,
  type Shape,
  shapeMaker,
} from "./workloads";

const scikitLearn: Peer = { name: "scikit-learn", library: "scikit-learn" };
const oneDal: Peer = { name: "oneDAL", library: "oneDAL" };
const faiss: Peer = { name: "Faiss", library: "Faiss" };
const solver = (peerSolver: Peer["peerSolver"]): Peer => ({
  ...scikitLearn,
  name: `scikit-learn's \`${peerSolver}\``,
  peerSolver,
});

/** Past 1,000 columns scikit-learn's default is randomized, and Faiss's eigensolver takes far the longest. */
const fitPeers = ({ data }: Workload): Peer[] => [
  oneDal,
  solver("covariance_eigh"),
  data.cols > 1000 ? solver("randomized") : faiss,
];

export const sides: Plan["sides"] = ["pca-native", "Best peer"];
export const batch = 2048;

interface Contest {
  title: string;
  workload(shape: Shape): Workload;
  peers(work: Workload): Peer[];
  /** For each row. */
  target: Target;
  meanTarget: Target;
}

/** The time does not depend on the model, so a small fit will do. */
function transform(shape: Shape): Workload {
  const fitRows = shape.k + 16;
  const stride = Math.ceil(shape.rows / 50);
  const flops = 2 * shape.rows * shape.cols * shape.k;
  return { ...projection(shape, "transform"), task: { task: "transform", fitRows, stride }, flops };
}

export const fitContests: Record<"fit" | "batches", Contest> = {
  fit: {
    title: "PCA `fit`",
    workload: (shape) => pca(shape, "fit"),
    peers: fitPeers,
    target: { atLeast: 1.3 },
    meanTarget: { atLeast: 1.8 },
  },
  batches: {
    title: "IncrementalPCA `fit` beside oneDAL",
    workload: (shape) => incremental(shape),
    peers: () => [oneDal],
    target: { atLeast: 2.5 },
    meanTarget: { atLeast: 4 },
  },
};

const transformContest: Contest = {
  title: "PCA `transform`",
  workload: transform,
  peers: () => [oneDal, scikitLearn, faiss],
  target: { atLeast: 0.85 },
  meanTarget: { atLeast: 1 },
};

export function embeddingPlans(quick: boolean): Plan[] {
  const shape = shapeMaker(quick);
  const shapes = fewIfQuick(quick, [
    shape(200_000, 96, 8, batch),
    shape(100_000, 384, 32, batch),
    shape(60_000, 768, 64, batch),
    shape(30_000, 1536, 256, batch),
    shape(12_000, 3072, 512, batch),
  ]);
  const contests = { fit: fitContests.fit, transform: transformContest, batches: fitContests.batches };
  return Object.entries(contests).map(([id, { title, workload, peers, target, meanTarget }]) => {
    const cases = shapes
      .map(workload)
      .map((work) => ({ ...onEmbeddings(work), flops: work.flops }))
      .map((work) => caseOf(id, work, (session) => contest(session, work, peers(work)), target));
    return { id, title: `${title}, default options`, kind: "speed", sides, cases, meanTarget };
  });
}

export function awkwardPlan(quick: boolean): Plan {
  const shape = shapeMaker(quick);
  const tall = pca(shape(50_000, 384, 32), "fit");
  const wide = pca(shape(1000, 4096, 32), "fit");
  // These two solvers centre before they multiply, and never form a d × d matrix.
  const careful = [solver("full"), solver("randomized")];
  const variants: [Workload, Peer[]][] = [
    [
      named("float64", "float64 input", onEmbeddings(tall, { precision: "float64" })),
      [oneDal, solver("covariance_eigh")],
    ],
    [
      named(
        "float64-offset",
        "float64 input, offset 1e9",
        onEmbeddings(tall, { precision: "float64", offset: 1e9 }),
      ),
      [oneDal, solver("covariance_eigh"), ...careful],
    ],
    [named("wide", "Fewer rows than columns", onEmbeddings(wide)), [faiss, ...careful]],
    [named("offset", "Offset 1e3", onEmbeddings(tall, { offset: 1e3 })), [...fitPeers(tall), ...careful]],
  ];
  const cases = fewIfQuick(quick, variants).map(([work, peers]) =>
    caseOf("awkward", work, (session) => contest(session, work, peers)),
  );
  return { id: "awkward", title: "PCA `fit` on awkward data", kind: "speed", sides, cases };
}
