// Why a LogisticPCA may have learnt little, and what to use instead.
import type { Model } from "../../engine/model";
import { type Message, message, option } from "../../errors";
import { diagnosis, type Judge } from "../latent/warnings";

/** Below this share of ones, or of zeros, Tipping's bound shrinks the weights. */
const RARE_SHARE = 0.05;

export const ranBayes = (model: Model): boolean => model.has("weightCovariances");

const useBayes = (ridge: number | undefined): Message =>
  message`${option("method", "bayes")}${ridge === undefined ? "" : message` without ${option("ridge")}`}`;

/** A cause of vanished components that another method or estimator cures. */
function knownCause(model: Model, ridge: number | undefined): Message | undefined {
  const mean = diagnosis(model, "meanCell");
  const rarer = Math.min(mean, 1 - mean);
  if (diagnosis(model, "hasFractions") === 1) {
    return (
      "Some cells lie between 0 and 1, and LogisticPCA takes each to be as noisy as a coin toss. " +
      "For ratings or measurements, use ProbabilisticPCA (--model probabilistic)."
    );
  }
  if (ranBayes(model) || !(rarer > 0 && rarer < RARE_SHARE)) return undefined;
  const share = `${Number((100 * rarer).toPrecision(2))}% of the cells are ${mean < 0.5 ? "ones" : "zeros"}`;
  return message`Only ${share}, which is too few for ${option("method", "tipping")}. Use ${useBayes(ridge)}.`;
}

function otherCause(model: Model, ridge: number | undefined): Message {
  const unrelated = "The columns may be constant or unrelated, or the rows too few.";
  if (ranBayes(model)) return `${unrelated} Check the input, or add rows.`;
  return message`${unrelated} If not, ${ridge ? message`lower ${option("ridge")}, or ` : ""}use ${useBayes(ridge)}.`;
}

const nothingLearnt = (model: Model, ridge: number | undefined): Message =>
  message`LogisticPCA learnt nothing beyond each column's mean. ${knownCause(model, ridge) ?? otherCause(model, ridge)}`;

/** `ridge` is the option as the user gave it. */
export const logisticJudge = (ridge: number | undefined): Judge => ({
  findFault(model) {
    const [live, k] = [diagnosis(model, "liveComponents"), model.nComponents];
    if (2 * live > k) return undefined;
    if (live === 0) return { code: "PCA_NOTHING_LEARNT", message: nothingLearnt(model, ridge) };
    const cause = knownCause(model, ridge);
    if (!cause) return undefined;
    return {
      code: "PCA_COMPONENTS_VANISHED",
      message: message`${k - live} of the ${k} components vanished. ${cause}`,
    };
  },
  explainNothingLearnt: (model) => nothingLearnt(model, ridge),
  explainSlowness: (model) =>
    ranBayes(model)
      ? "Components that the data barely supports settle slowly. Ask for fewer"
      : message`Weights that still grow are a sign of overfitting, as on wide or gappy data. Use ${useBayes(ridge)}`,
});
