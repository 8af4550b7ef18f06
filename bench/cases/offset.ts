import { checkAgreement, relativeError } from "../harness/agreement";
import type { Outcome } from "../harness/results";
import type { Session } from "../harness/session";
import { caseOf, exactSide, nativeSide, type Plan, type Workload } from "./case";
import { named, pca, shapeMaker } from "./workloads";

async function measure(session: Session, work: Workload): Promise<Outcome> {
  const skipped = await session.absence("scikit-learn");
  if (skipped) return { skipped };
  const exact = await session.consult(exactSide(work));
  const error = checkAgreement(await session.consult(nativeSide(work)), exact, work.tolerances);
  const peer = await session.consult({ ...nativeSide(work), library: "scikit-learn" });
  const peerError = relativeError("singularValues", peer, exact);
  const allowed = work.tolerances.singularValues.toExponential();
  return { error, note: `Within ${allowed}; scikit-learn errs by ${peerError.toExponential(0)}` };
}

/** The speed of PCA must not come from multiplying before centring. */
export function offsetPlan(quick: boolean): Plan {
  const shape = shapeMaker(quick)(50_000, 128, 8);
  const offsets = { float64: 1e9, float32: 1e3 };
  const cases = (["float64", "float32"] as const).map((precision) => {
    const offset = offsets[precision];
    const work = named(
      precision,
      `${precision}, offset ${offset.toExponential()}`,
      pca(shape, "fitSync", precision),
    );
    return caseOf("pca-offset", { ...work, data: { ...work.data, kind: "spectrum", offset } }, measure);
  });
  const title = "PCA `fitSync` on offset data: error in the singular values";
  return { id: "pca-offset", title, kind: "accuracy", sides: ["pca-native", "scikit-learn"], cases };
}
