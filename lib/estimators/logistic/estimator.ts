import type { CallOptions } from "../../engine/call";
import type { MatrixLike, ResultOf } from "../../input/matrix";
import type { LoadOptions, ModelFile } from "../../model-file/load";
import { loadEstimator } from "../estimator";
import type { ModelFamily } from "../family";
import { LatentEstimator } from "../latent/estimator";
import { configureLogistic, type LogisticPCAOptions } from "./configuration";
import { type Selection, type SelectionOptions, selectComponents } from "./select-components";
import { ranBayes } from "./warnings";

/** PCA for binary data: P(x = 1) = σ(w·z + b), z ~ N(0, I). NaN and `null` are missing cells. */
export class LogisticPCA extends LatentEstimator<LogisticPCAOptions> {
  readonly kind = "logistic";

  constructor(options?: LogisticPCAOptions) {
    super(logisticFamily, options);
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<LogisticPCA> {
    return loadEstimator([logisticFamily], file, options);
  }

  /** Compares numbers of components by how well each predicts cells hidden from it. */
  static selectComponents(X: MatrixLike, options: SelectionOptions, call?: CallOptions): Promise<Selection> {
    return selectComponents(X, options, call);
  }

  /** The method that fitted this model. */
  get method(): "tipping" | "bayes" {
    return ranBayes(this.fitted()) ? "bayes" : "tipping";
  }

  get bias(): Float64Array {
    return this.fitted().attribute("bias").data;
  }

  /** What each component, added in order, takes off the deviance of the column means, as a share of it. */
  get explainedDevianceRatio(): Float64Array {
    return this.fitted().attribute("explainedDevianceRatio").data;
  }

  /** The probability of a 1 in every cell: at each row's posterior mean, or under `"bayes"` averaged over the posterior. */
  async predictProba<Input extends MatrixLike>(X: Input, call?: CallOptions): Promise<ResultOf<Input>> {
    return (await this.applyMethod("predictProba", X, call))[0] as ResultOf<Input>;
  }
}

export const logisticFamily: ModelFamily<LogisticPCA> = {
  kind: "logistic",
  name: "LogisticPCA",
  allowsMissing: true,
  configure: configureLogistic,
  create: (options) => new LogisticPCA(options),
};
