import { type AnyEstimator, Estimator, FAMILIES, loadOneOf, type Matrix } from "../../internal";
import type { Rows } from "../io/table/rows";
import { isRotated } from "./facts";
import { servingAttributes } from "./serving";

/** Scores before any alignment or normalising: only those belong with the components' shares and loadings. */
export async function ownScores(model: AnyEstimator, rows: Rows): Promise<Matrix> {
  const { drift, normalize } = servingAttributes(model);
  if (!drift && !normalize) return model.transform(rows);
  const file = await model.toBuffer({ resumable: false });
  const [family, options, state] = await loadOneOf(FAMILIES, file, { device: "cpu" });
  const copy = Estimator.restore<AnyEstimator>(
    family,
    normalize ? { ...options, normalize: false } : options,
    state,
  );
  try {
    // A rotated model's loadings are in its reference's axes too.
    if (!isRotated(model)) await copy.alignTo(null);
    return await copy.transform(rows);
  } finally {
    copy.dispose();
  }
}
