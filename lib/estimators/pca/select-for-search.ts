// The options and the kind of code that keep the most neighbours within a size.
import { Call, type CallOptions, type Steps } from "../../engine/call";
import type { Codes } from "../../engine/codes";
import { fitModel } from "../../engine/fit";
import { derive } from "../../engine/job";
import type { Model } from "../../engine/model";
import { commonRules, type EstimatorOptions } from "../../input/common-options";
import type { MatrixView } from "../../input/matrix-view";
import { count, parseOptions } from "../../input/option-rules";
import { matrixSource } from "../../input/source";
import { bitsPerScore, checkSearchable, recallsOf, type SearchOptions, searchRules } from "../linear/recall";
import { configurePca } from "./configuration";

export interface SearchSelectionOptions extends SearchOptions, Pick<EstimatorOptions, "threads"> {
  /** The most for each vector. */
  bytes: number;
}

export interface SearchTrial {
  /** For `new PCA`. */
  options: { nComponents: number; center: boolean; normalize: boolean };
  /** Undefined for float32 scores. */
  codes: Codes | undefined;
  bytes: number;
  recall: number;
}

export interface SearchSelection {
  best: SearchTrial;
  /** By falling recall. Among equals, the smaller comes first. */
  trials: SearchTrial[];
}

const rules = { ...searchRules, bytes: count, threads: commonRules.threads };

/** For each kind, the most components that fit, and half as many, to show what the second half buys. */
function candidates(bytes: number, mostComponents: number): { codes: Codes | undefined; k: number }[] {
  return (["int8", "bits", undefined] as const).flatMap((codes) => {
    const most = Math.min(mostComponents, Math.floor((8 * bytes) / bitsPerScore(codes)));
    return [most, most >> 1].filter((k) => k > 0).map((k) => ({ codes, k }));
  });
}

export async function selectForSearch(
  X: unknown,
  given: unknown,
  callOptions?: CallOptions,
): Promise<SearchSelection> {
  const { bytes, threads, ...search } = parseOptions("selectForSearch", rules, given);
  const source = matrixSource(X, {});
  const matrix = source.matrix as MatrixView;
  checkSearchable(matrix, search.neighbours);
  const sizes = candidates(bytes, Math.min(matrix.rows, matrix.cols));
  const common = { nComponents: Math.max(...sizes.map(({ k }) => k)), normalize: search.metric === "cosine" };
  const call = new Call(false, callOptions);
  const tried: { model: Model; codes: Codes | undefined; k: number; center: boolean }[] = [];

  function* measure(): Steps<Float64Array> {
    // Progress counts the trials.
    const { onProgress } = call;
    call.onProgress = undefined;
    const configurations = [false, true].map((center) =>
      configurePca({ ...common, center, threads, device: "cpu" }),
    );
    for (const configuration of configurations) {
      using whole = (yield* fitModel(call, configuration, source, false)) as Model;
      for (const { codes, k } of sizes) {
        const spec = { task: "truncate", nComponents: k, whiten: false } as const;
        const model = yield* derive(call, configuration.options, spec, [whole]);
        tried.push({ model, codes, k, center: configuration.scores.center });
      }
    }
    call.onProgress = onProgress;
    return yield* recallsOf(call, configurations[0], matrix, search, tried);
  }
  try {
    const recalls = await call.run(measure());
    const trials = tried.map(({ codes, k, center }, index) => ({
      options: { ...common, nComponents: k, center },
      codes,
      bytes: Math.ceil((k * bitsPerScore(codes)) / 8),
      recall: recalls[index],
    }));
    trials.sort((a, b) => b.recall - a.recall || a.bytes - b.bytes);
    return { best: trials[0], trials };
  } finally {
    for (const { model } of tried) model[Symbol.dispose]();
  }
}
