// What the command line and the report say of each kind of fitted model.
import type { AnyEstimator } from "../../internal";

export interface Facts {
  /** What each component explains, as a share of `quantity`, and the sum of those shares. */
  shares: number[];
  total: number;
  quantity: string;
  /** The variance along each component. */
  eigenvalues?: Float64Array;
  /** Whether the model gives the correlations of its columns with its components. */
  hasCorrelations: boolean;
  /** How the correlations differ from those of a plain PCA, or why there are none. */
  caveat?: string;
  /** More to list about the model. */
  details?: [name: string, value: string][];
  /** Of a fit that iterates. */
  convergence?: { converged: boolean; nIter: number; lowerBounds: Float64Array };
  /** How to read a loading, unless it is an entry of a unit vector. */
  loadingMeaning?: string;
  /** The variance of each column, if they were not scaled, and the flags that would scale them. */
  unscaled?: { variance(): Float64Array; flags: string };
}

type OfKind<Kind> = Extract<AnyEstimator, { kind: Kind }>;

function explaining(quantity: string, shares: Float64Array): Pick<Facts, "shares" | "total" | "quantity"> {
  return { quantity, shares: [...shares], total: shares.reduce((a, b) => a + b, 0) };
}

function ofVariance(model: Exclude<AnyEstimator, { kind: "logistic" }>): Omit<Facts, "hasCorrelations"> {
  return { ...explaining("variance", model.explainedVarianceRatio), eigenvalues: model.explainedVariance };
}

function pcaFacts(model: OfKind<"pca">): Facts {
  const { center } = model.configuration.scores;
  return {
    ...ofVariance(model),
    quantity: center ? "variance" : "sum of squares",
    details: [["Centred", center ? "yes" : "no"]],
    hasCorrelations: center,
    caveat: center
      ? undefined
      : "Without centring, an eigenvalue is a mean square about zero, and the model gives no correlations.",
    unscaled: model.scale ? undefined : { variance: () => model.variance, flags: "--scale" },
  };
}

function incrementalFacts(model: OfKind<"incremental">): Facts {
  return {
    ...ofVariance(model),
    hasCorrelations: true,
    caveat:
      model.nComponents < model.nFeaturesIn
        ? "Like the components, they are approximate after several batches."
        : undefined,
    unscaled: { variance: () => model.variance, flags: "--model pca --scale" },
  };
}

function logisticFacts(model: OfKind<"logistic">): Facts {
  return {
    ...explaining("deviance", model.explainedDevianceRatio),
    hasCorrelations: false,
    caveat: "A logistic model has no eigenvalues or correlations: shares of deviance and log-odds stand in.",
    details: [["Method", model.method]],
    convergence: model,
    loadingMeaning: "the change in log-odds for one unit of score",
  };
}

function probabilisticFacts(model: OfKind<"probabilistic">): Facts {
  const isShared = model.options.noise === "shared";
  // It keeps no column's own variance, and the one that a shared noise implies can be far out.
  const hasCorrelations = !isShared || model.scale !== undefined;
  const whose = isShared
    ? "They are the model's estimates."
    : "They are the model's, with its factors, so cos² adds up to a communality.";
  const variance = (): Float64Array => {
    using implied = model.derived({ task: "impliedVariances" });
    return implied.attribute("variance").data;
  };
  return {
    ...ofVariance(model),
    hasCorrelations,
    caveat: hasCorrelations ? whose : "This model gives correlations only with --scale or --noise column.",
    details: [["Noise variance", String(Number(model.noiseVariance.toPrecision(4)))]],
    convergence: model,
    unscaled: model.scale ? undefined : { variance, flags: "--scale" },
  };
}

export const isRotated = (model: AnyEstimator): boolean => model.options.rotation !== undefined;

/** Of a rotated model, they are about its rotated axes. */
export function factsOf(model: AnyEstimator): Facts {
  const facts = ownFacts(model);
  if (!isRotated(model)) return facts;
  using turned = model.derived({ task: "turnedShares" });
  return {
    ...facts,
    shares: [...turned.attribute("shares").data],
    eigenvalues: facts.eigenvalues && turned.attribute("eigenvalues").data,
    details: [...(facts.details ?? []), ["Rotation", "varimax"]],
    loadingMeaning: facts.loadingMeaning ?? "what one standard deviation of the rotated score adds to each",
  };
}

function ownFacts(model: AnyEstimator): Facts {
  switch (model.kind) {
    case "pca":
      return pcaFacts(model);
    case "incremental":
      return incrementalFacts(model);
    case "logistic":
      return logisticFacts(model);
    case "probabilistic":
      return probabilisticFacts(model);
  }
}
