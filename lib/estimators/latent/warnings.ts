// When a fit by EM is judged, and the warning that all such families share.
import type { Model } from "../../engine/model";
import { type Message, message, option } from "../../errors";
import type { EmSettings } from "../../native/tasks";
import type { Configuration, FitWarning } from "../family";
import { DEFAULT_MAX_ITER } from "./options";

type Diagnosis =
  "hasEnoughRowsToWarn" | "liveComponents" | "meanCell" | "hasFractions" | "emptyColumn" | "dwarfedColumn";

export const diagnosis = (model: Model, name: Diagnosis): number => model.scalar(`diagnosis.${name}`);

const isWarmingUp = (model: Model): boolean => model.has("resume.firstRows") || model.has("resume.rowSums");

export interface Judge {
  /** What is wrong with the model, however long its fit ran. More rows may follow a `partial` one. */
  findFault(model: Model, partial: boolean): FitWarning | undefined;
  /** That a model has no live component, and the likely cause. */
  explainNothingLearnt(model: Model): Message;
  /** The likely reason for a slow fit, and what else to try than more iterations. */
  explainSlowness(model: Model): Message;
}

/** Whether a stream is still warming up, and has learnt nothing from rows enough to expect more. */
const learntNothing = (model: Model): boolean =>
  model.has("diagnosis.hasEnoughRowsToWarn") &&
  diagnosis(model, "hasEnoughRowsToWarn") === 1 &&
  diagnosis(model, "liveComponents") === 0;

/** The models whose stream has said so. A component of noise may come and go, and must not make it say so again. */
const told = new WeakSet<Model>();

/** A stream is judged when its warm-up ends. It may stop long before, so having learnt nothing is told sooner. */
function judgeStream(judge: Judge, model: Model, before: Model | undefined): FitWarning | undefined {
  const wasTold = before !== undefined && told.has(before);
  if (isWarmingUp(model)) {
    if (wasTold || learntNothing(model)) told.add(model);
    if (wasTold || !learntNothing(model)) return undefined;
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
