import { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA } from "../../lib";
import { batchesOf } from "./data";
import { device } from "./device";
import { dataNamed } from "./scenarios";

export const newPca = (options = {}) => new PCA({ device, ...options });
export const newIncremental = (options = {}) => new IncrementalPCA({ device, ...options });
export const newLogistic = (options = {}) => new LogisticPCA({ device, ...options });
export const newProbabilistic = (options = {}) => new ProbabilisticPCA({ device, ...options });

const spectrumArrays = ["mean", "variance", "singularValues", "explainedVariance", "explainedVarianceRatio"];

/** `create` gives a quick model with two components; `arrays` names its fitted arrays. */
export const linearEstimators = [
  {
    name: "PCA",
    kind: "pca",
    arrays: spectrumArrays,
    create: (options = {}) => newPca({ nComponents: 2, ...options }),
  },
  {
    name: "IncrementalPCA",
    kind: "incremental",
    arrays: spectrumArrays,
    create: (options = {}) => newIncremental({ nComponents: 2, batchSize: 16, ...options }),
  },
];

const logisticArrays = ["bias", "lowerBounds", "explainedDevianceRatio"];

/** Those that are fitted by EM, and take missing cells. */
export const latentEstimators = [
  {
    name: "LogisticPCA by tipping",
    kind: "logistic",
    arrays: logisticArrays,
    create: (options = {}) => newLogistic({ method: "tipping", nComponents: 2, maxIter: 12, ...options }),
  },
  {
    name: "LogisticPCA by bayes",
    kind: "logistic",
    arrays: logisticArrays,
    create: (options = {}) => newLogistic({ method: "bayes", nComponents: 2, maxIter: 12, ...options }),
  },
  {
    name: "ProbabilisticPCA",
    kind: "probabilistic",
    arrays: ["mean", "columnNoise", "lowerBounds", "explainedVariance", "explainedVarianceRatio"],
    create: (options = {}) => newProbabilistic({ nComponents: 2, maxIter: 12, ...options }),
  },
];

export const estimators = [...linearEstimators, ...latentEstimators];

export const isLatent = (kind) => latentEstimators.some((each) => each.kind === kind);

/** Every exact route to a spectrum. With all components kept, IncrementalPCA is exact too. */
export const exactRoutes = [
  ...["auto", "covariance", "gram", "svd"].map((solver) => ({
    name: `PCA, solver ${solver}`,
    create: (options = {}) => newPca({ solver, ...options }),
  })),
  ...["auto", "svd"].map((solver) => ({
    name: `IncrementalPCA, solver ${solver}`,
    create: (options = {}) => newIncremental({ solver, ...options }),
  })),
];

/** A plain copy of the fitted state, on which `toEqual` compares bits. */
export function stateOf(model) {
  const { arrays } = estimators.find(({ kind }) => kind === model.kind);
  return {
    nSamplesSeen: model.nSamplesSeen,
    components: [...model.components.data],
    ...Object.fromEntries(arrays.map((name) => [name, [...model[name]]])),
  };
}

export function fitScenario({ method, data, options, batches }, extraOptions = {}) {
  const model = (method === "svd" ? newPca : newIncremental)({ ...options, ...extraOptions });
  const X = dataNamed(data);
  return batches ? model.partialFit(batchesOf(X, ...batches)) : model.fit(X);
}
