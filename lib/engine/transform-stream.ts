// A source's items, transformed one at a time as they are asked for.
import type { FloatArray, Matrix, NumericArray } from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import type { DataSource } from "../input/source";
import type { Call, CallOptions, Steps } from "./call";
import type { Model } from "./model";
import { SourcePass } from "./source-pass";
import type { UpdateQueue } from "./update-queue";

/** The scores of one of a stream's items, with its `labels` if it had any. */
export interface LabelledScores<Labels = Record<string, string[]>, Data extends NumericArray = FloatArray>
  extends Matrix<Data> {
  labels?: Labels;
}

export interface StreamJob {
  queue: UpdateQueue;
  /** These two may throw. The stream disposes of the model. */
  input(): DataSource;
  model(): Model;
  transform(call: Call, matrix: MatrixView, rowsBefore: number): Steps<Matrix[]>;
}

/** Each item is a call of its own, so nothing runs, or holds the estimator, while the consumer is busy. */
export async function* transformItems<Labels>(
  { queue, input, model, transform }: StreamJob,
  options: CallOptions | undefined,
): AsyncGenerator<LabelledScores<Labels>, void> {
  using _held = model();
  let pass: SourcePass | undefined;
  function* next(call: Call): Steps<LabelledScores<Labels> | undefined> {
    pass ??= new SourcePass(input(), call);
    pass.call = call;
    const before = pass.rows;
    const item = yield* pass.nextItem();
    if (!item) return undefined;
    const { labels } = item.given as { labels?: Labels };
    const { onProgress } = call;
    call.onProgress = onProgress && (({ done }) => onProgress({ done: before + done, unit: "rows" }));
    const [scores] = yield* transform(call, item.matrix, before);
    return labels === undefined ? scores : { ...scores, labels };
  }
  try {
    for (let scores = await queue.run(options, next); scores; scores = await queue.run(options, next))
      yield scores;
  } finally {
    pass?.close();
  }
}
