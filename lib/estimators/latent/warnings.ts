// When a fit by EM is judged, and the warning that all such families share.
import { DIAGNOSIS_PREFIX } from "../../engine/layout";
import type { ModelState } from "../../engine/model-state";
import { type Message, message, option } from "../../errors";
import type { EmSettings } from "../../native/tasks";
import type { Configuration, FitWarning } from "../family";
import { isWarmingUp } from "./layout";
import { DEFAULT_MAX_ITER } from "./options";

type Diagnosis =
  "canBeJudged" | "liveComponents" | "meanCell" | "hasFractions" | "emptyColumn" | "dwarfedColumn";

export const diagnosis = (model: ModelState, name: Diagnosis): number =>
  model.scalar(DIAGNOSIS_PREFIX + name);

export interface Judge {
  /** What is wrong with the model, however long its fit ran. More rows may follow a `partial` one. */
  findFault(model: ModelState, partial: boolean): FitWarning | undefined;
  /** That a model has no live component, and the likely cause. */
  explainNothingLearnt(model: ModelState): Message;
  /** The likely reason for a slow fit, and what else to try than more iterations. */
  explainSlowness(model: ModelState): Message;
}

/** Whether a stream is still warming up, and has learnt nothing from rows enough to expect more. */
const isBarren = (model: ModelState): boolean =>
  model.has(`${DIAGNOSIS_PREFIX}canBeJudged`) &&
  diagnosis(model, "canBeJudged") === 1 &&
  diagnosis(model, "liveComponents") === 0;

/** The models whose stream has said so. A component of noise may come and go, and must not make it say so again. */
const told = new WeakSet<ModelState>();

/** A stream is judged when its warm-up ends. It may stop long before, so having learnt nothing is told sooner. */
function judgeStream(
  judge: Judge,
  model: ModelState,
  before: ModelState | undefined,
): FitWarning | undefined {
  const wasTold = before !== undefined && told.has(before);
  if (isWarmingUp(model)) {
    if (wasTold || isBarren(model)) told.add(model);
    if (wasTold || !isBarren(model)) return undefined;
    return {
      code: "PCA_NOTHING_LEARNT",
      message: message`After ${model.scalar("nSamplesSeen")} rows, ${judge.explainNothingLearnt(model)}`,
    };
  }
  const fault = !before || isWarmingUp(before) ? judge.findFault(model, true) : undefined;
  return fault?.code === "PCA_NOTHING_LEARNT" && wasTold ? undefined : fault;
}

export function latentWarnings({ maxIter, tol }: EmSettings, judge: Judge): Configuration["warningFor"] {
  return ({ model, partial, before }) => {
    if (partial) return judgeStream(judge, model, before);
    const fault = judge.findFault(model, false);
    // Whoever sets another limit, or no tolerance, expects to stop there.
    if (fault || maxIter !== DEFAULT_MAX_ITER || tol === 0 || model.scalar("converged") === 1) return fault;
    return {
      code: "PCA_NOT_CONVERGED",
      message: message`The fit had not converged after ${maxIter} iterations. ${judge.explainSlowness(model)}, or raise ${option("maxIter")}.`,
    };
  };
}
