// When a fit by EM is judged, and the warning that all such families share.
import type { Model } from "../../engine/model";
import { type Message, message, option, show } from "../../errors";
import type { EmSettings } from "../../native/tasks";
import type { Configuration, FitWarning } from "../family";
import { DEFAULT_MAX_ITER } from "./options";

type Diagnosis =
  | "hasEnoughRowsToWarn"
  | "liveComponents"
  | "meanCell"
  | "hasFractions"
  | "emptyColumn"
  | "dwarfedColumn"
  | "isShortOfMemory";

export const diagnosis = (model: Model, name: Diagnosis): number => model.scalar(`diagnosis.${name}`);

const isWarmingUp = (model: Model): boolean =>
  ["resume.firstRows", "resume.firstEntries", "resume.rowSums"].some((name) => model.has(name));

export function columnName({ meaning: { names } }: Model, column: number): string {
  return names ? show(names[column]) : `${column} (from 0)`;
}

function wildCell(model: Model): FitWarning | undefined {
  if (!model.has("diagnosis.wildCell")) return undefined;
  const [row, column, value, limit] = model.attribute("diagnosis.wildCell").data;
  return {
    code: "PCA_WILD_CELL",
    message: `The cell at row ${row}, column ${columnName(model, column)} is ${value}, far beyond the rest of its column, so the \
fit took it as ${Number(limit.toPrecision(4))}. If it stands for a missing value, mark it as one. If the column is skewed, take its logarithm.`,
  };
}

function componentLimit(model: Model): FitWarning | undefined {
  if (!model.has("diagnosis.isShortOfMemory")) return undefined;
  const cause = diagnosis(model, "isShortOfMemory")
    ? "More would not fit in memory."
    : message`For more, raise ${option("maxComponents")}.`;
  return {
    code: "PCA_COMPONENT_LIMIT",
    message: message`The fit stopped at ${model.nComponents} components, but the data supports more, which now count as noise. ${cause}`,
  };
}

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
  const fault =
    !before || isWarmingUp(before) ? (judge.findFault(model, true) ?? componentLimit(model)) : undefined;
  return fault?.code === "PCA_NOTHING_LEARNT" && wasTold ? undefined : fault;
}

export function latentWarnings({ maxIter, tol }: EmSettings, judge: Judge): Configuration["warningFor"] {
  return ({ model, partial, before }) => {
    if (partial) return judgeStream(judge, model, before) ?? wildCell(model);
    const fault = judge.findFault(model, false) ?? wildCell(model) ?? componentLimit(model);
    // Whoever sets another limit, or no tolerance, expects to stop there.
    if (fault || maxIter !== DEFAULT_MAX_ITER || tol === 0 || model.scalar("converged") === 1) return fault;
    return {
      code: "PCA_NOT_CONVERGED",
      message: message`The fit had not converged after ${maxIter} iterations. ${judge.explainSlowness(model)}, or raise ${option("maxIter")}.`,
    };
  };
}
