import type { CallOptions } from "./call";
import { Estimator } from "./estimator";
import { type LogisticPCAOptions, logisticRecipe, logisticRules } from "./logistic-recipe";
import type { FloatArray, Matrix, MatrixLike } from "./matrix";
import { type LoadOptions, loadOneOf, type ModelFile } from "./model-file/load";
import { parseOptions } from "./options";
import { type Selection, type SelectionOptions, selectComponents } from "./select-components";

/** Tipping's model for binary data: P(x = 1) = σ(w·z + b), z ~ N(0, I). NaN and `null` are missing cells. */
export class LogisticPCA extends Estimator {
  readonly kind = "logistic";

  constructor(options?: LogisticPCAOptions) {
    super(logisticRecipe(parseOptions("LogisticPCA", logisticRules, options)));
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<LogisticPCA> {
    return loadOneOf({ logistic: LogisticPCA }, file, options);
  }

  /** Compares numbers of components by how well each predicts cells hidden from it. */
  static selectComponents(X: MatrixLike, options: SelectionOptions, call?: CallOptions): Promise<Selection> {
    return selectComponents(X, options, call);
  }

  get bias(): Float64Array {
    return this.fitted().attribute("bias").data;
  }

  /** 1 after `partialFit`, which reads each row once. */
  get nIter(): number {
    return this.fitted().shapes.lowerBounds.cols;
  }

  /** Whether `fit` stopped at `tol`. False after `partialFit`. */
  get converged(): boolean {
    return this.fitted().scalar("converged") === 1;
  }

  /**
   * The penalised variational bound at each iteration, summed over the data. After `partialFit` it is one
   * value, in which each row counts as the model scored it when it came.
   */
  get lowerBounds(): Float64Array {
    return this.fitted().attribute("lowerBounds").data;
  }

  /** What each component, added in order, takes off the deviance of the column means, as a share of it. */
  get explainedDevianceRatio(): Float64Array {
    return this.fitted().attribute("explainedDevianceRatio").data;
  }

  /** Each row's Gaussian posterior: `means` is n × k and `covariances` n × k². */
  async posterior(X: MatrixLike, call?: CallOptions): Promise<{ means: Matrix; covariances: Matrix }> {
    const [means, covariances] = await this.read("posterior", X, call);
    return { means, covariances };
  }

  /** The probability of a 1 in every cell, at each row's posterior mean. */
  async predictProba(X: MatrixLike, call?: CallOptions): Promise<Matrix> {
    return (await this.read("predictProba", X, call))[0];
  }

  /** X with each missing cell replaced by its probability. */
  async impute(X: MatrixLike, call?: CallOptions): Promise<Matrix> {
    return (await this.read("impute", X, call))[0];
  }

  /** A lower bound on each row's log-likelihood. */
  async scoreSamples(X: MatrixLike, call?: CallOptions): Promise<FloatArray> {
    return (await this.read("scoreSamples", X, call))[0].data;
  }
}
