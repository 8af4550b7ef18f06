// What the estimators that are fitted by EM share.
import type { CallOptions } from "../../engine/call";
import type { FloatArray, Matrix, MatrixLike, ResultOf } from "../../input/matrix";
import type { LatentMethod } from "../../native/tasks";
import { Estimator } from "../estimator";

export abstract class LatentEstimator<Options> extends Estimator<LatentMethod, Options> {
  /** 1 after `partialFit`, which reads each row once. */
  get nIter(): number {
    return this.fitted().shapes.lowerBounds[0];
  }

  /** Whether `fit` stopped at `tol`. False after `partialFit`. */
  get converged(): boolean {
    return this.fitted().scalar("converged") === 1;
  }

  /**
   * The variational bound, with the prior on the weights, at each iteration, summed over the data. After `partialFit` it is one
   * value, in which each row counts as the model scored it when it came.
   */
  get lowerBounds(): Float64Array {
    return this.fitted().attribute("lowerBounds").data;
  }

  /** Each row's Gaussian posterior: `means` is n × k and `covariances` n × k². */
  async posterior(X: MatrixLike, call?: CallOptions): Promise<{ means: Matrix; covariances: Matrix }> {
    const [means, covariances] = await this.applyMethod("posterior", X, call);
    return { means, covariances };
  }

  /** X with each missing cell replaced by its expected value, which for binary data is the probability of a 1. */
  async impute<Input extends MatrixLike>(X: Input, call?: CallOptions): Promise<ResultOf<Input>> {
    return (await this.applyMethod("impute", X, call))[0] as ResultOf<Input>;
  }

  /** A lower bound on each row's log-likelihood. */
  async scoreSamples(X: MatrixLike, call?: CallOptions): Promise<FloatArray> {
    return (await this.applyMethod("scoreSamples", X, call))[0].data;
  }
}
