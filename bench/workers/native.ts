import type { CsrMatrix, Matrix } from "../../lib/input/matrix";
import { readData } from "../harness/data";
import type { Answer, DataFile, Description, Implementation, Job, PreparedJob } from "../harness/protocol";
import { readSparse } from "../harness/sparse-data";
import { loadPackage, type Package } from "../locations";
import { imputation } from "./native-impute";
import { latentFit, latentSpan } from "./native-latent";
import { logisticFit, logisticIterations, reachBound } from "./native-logistic";
import {
  pendingTransforms,
  projection,
  reconstruction,
  sliceRows,
  sparseProjection,
} from "./native-transform";
import { now, timed } from "./timing";

type JobOf<Name> = Job & { task: Name };

function spectrumOf(model: { singularValues: Float64Array; components: Matrix; dispose(): void }): Answer {
  const answer = { singularValues: [...model.singularValues], components: [...model.components.data] };
  model.dispose();
  return answer;
}

function* repeatRows(X: Matrix, { batch, totalRows }: JobOf<"stream">): Generator<Matrix> {
  const batches = Math.floor(X.rows / batch);
  for (let index = 0; index * batch < totalRows; index++)
    yield sliceRows(X, (index % batches) * batch, batch);
}

function cpuTimes(fit: () => Promise<{ dispose(): void }>): PreparedJob {
  const answer: Answer = { wall: [], user: [], kernel: [] };
  return {
    async run() {
      const [start, before] = [now(), process.cpuUsage()];
      const model = await fit();
      const [seconds, { user, system }] = [now() - start, process.cpuUsage(before)];
      model.dispose();
      answer.wall.push(seconds);
      answer.user.push(user / 1e6);
      answer.kernel.push(system / 1e6);
      return seconds;
    },
    answer: () => answer,
  };
}

const readInput = (file: DataFile): Matrix | CsrMatrix => (file.sparse ? readSparse(file) : readData(file));

function prepare(library: Package, job: Job): PreparedJob {
  const { IncrementalPCA, PCA } = library;
  const X = readInput(job.data);
  const options = { nComponents: job.k, device: job.device, threads: job.threads };
  const { precision } = job;
  const incremental = (batchSize: number) => new IncrementalPCA({ ...options, precision, batchSize });
  const exact = () => new PCA({ ...options, precision });

  switch (job.task) {
    case "incremental":
      return timed(() => incremental(job.batch).fit(X), spectrumOf);
    case "pca":
      return timed(() => (job.blocking ? exact().fitSync(X) : exact().fit(X)), spectrumOf);
    case "cpuTimes":
      return cpuTimes(() => exact().fit(X));
    case "latentSpan":
      return latentSpan({ library, X, options }, job);
    case "latentFit":
      return latentFit({ library, X, options }, job);
  }
  if ("format" in X) {
    if (job.task === "transform") return sparseProjection(exact(), X, job.stride);
    throw new Error(`The task "${job.task}" takes no sparse data.`);
  }
  switch (job.task) {
    case "stream":
      return timed(
        async () => (job.estimator === "pca" ? exact() : incremental(job.batch)).fit(repeatRows(X, job)),
        spectrumOf,
      );
    case "transform":
    case "transformRow":
    case "transformEach":
      return projection(exact(), X, job);
    case "inverseTransform":
      return reconstruction(exact(), X, job);
    case "pending":
      return pendingTransforms(exact(), X, job);
    case "logistic":
      return logisticIterations({ library, X, options }, job);
    case "reachBound":
      return reachBound({ library, X, options }, job.bound);
    case "logisticFit":
      return logisticFit({ library, X, options }, job.maxIter);
    case "probabilistic":
    case "logisticImpute":
      return imputation(library, X, job);
    default:
      throw new Error(`pca-native has no task "${job.task}".`);
  }
}

function describe(library: Package): Description {
  const { cpu } = library.devices();
  return { node: process.version, blas: cpu.blas, kernel: cpu.kernel, simd: cpu.simd };
}

export function nativeImplementation(): Implementation {
  const library = loadPackage();
  return { describe: () => describe(library), prepare: (job) => prepare(library, job) };
}
