import type { Model } from "../engine/model";
import { type Message, message, option } from "../errors";
import type { FinishedUpdate, FitWarning } from "./family";
import { columnName } from "./latent/warnings";

const NEARLY_ALL = 0.99;
export const USE_SCALE = message`use ${option("scale", true)}`;

/** The column that the first component consists of, if that holds nearly all the variance; otherwise -1. */
function dominantColumn(model: Model | undefined): number {
  if (!model?.isFitted || model.cols < 2 || model.nSamplesSeen < 10) return -1;
  const [share] = model.attribute("explainedVarianceRatio").data;
  if (!(share >= NEARLY_ALL)) return -1;
  const weights = model.attribute("components").data.subarray(0, model.cols);
  return weights.findIndex((weight) => share * weight * weight >= NEARLY_ALL);
}

/** For a model without `scale`. `remedy` says how to scale its columns. */
export function dominantColumnWarning(
  { model, partial, before }: FinishedUpdate,
  remedy: Message,
): FitWarning | undefined {
  const column = dominantColumn(model);
  if (column < 0 || (partial && dominantColumn(before) === column)) return undefined;
  return {
    code: "PCA_DOMINANT_COLUMN",
    message: message`Column ${columnName(model, column)} has over 99% of the variance, so the first component is that column alone. \
If it is an id or a time, leave it out. If its unit differs from the others', ${remedy}.`,
  };
}
