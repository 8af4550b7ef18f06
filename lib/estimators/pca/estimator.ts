import type { CallOptions } from "../../engine/call";
import type { MatrixLike } from "../../input/matrix";
import type { LoadOptions, ModelFile } from "../../model-file/load";
import { Estimator, loadEstimator } from "../estimator";
import type { ModelFamily } from "../family";
import { LinearEstimator } from "../linear/estimator";
import { configurePca, type PCAOptions } from "./configuration";
import { importArrays, type PCAArrays } from "./imported";
import { type SearchSelection, type SearchSelectionOptions, selectForSearch } from "./select-for-search";

/** Exact principal component analysis, of a matrix, a stream, or shards that are merged. */
export class PCA extends LinearEstimator<PCAOptions> {
  readonly kind = "pca";

  constructor(options?: PCAOptions) {
    super(pcaFamily, options);
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<PCA> {
    return loadEstimator([pcaFamily], file, options);
  }

  /** What each column is divided by; `undefined` without the `scale` option. */
  get scale(): Float64Array | undefined {
    const model = this.fitted();
    return model.has("scale") ? model.attribute("scale").data : undefined;
  }

  /** A model that only transforms, from arrays fitted elsewhere. */
  static from(arrays: PCAArrays): PCA {
    return Estimator.restore(pcaFamily, ...importArrays(arrays));
  }

  /** Tries centring, k and the kinds of code, for the best recall within `bytes` for each vector. */
  static selectForSearch(
    X: MatrixLike,
    options: SearchSelectionOptions,
    call?: CallOptions,
  ): Promise<SearchSelection> {
    return selectForSearch(X, options, call);
  }
}

export const pcaFamily: ModelFamily<PCA> = {
  kind: "pca",
  name: "PCA",
  allowsMissing: false,
  configure: configurePca,
  importArrays,
  create: (options) => new PCA(options),
};
