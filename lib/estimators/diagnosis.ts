// `diagnose` and `calibrate`, for the estimators of real-valued rows.
import { applyModel, viewInput } from "../engine/apply";
import type { Call, Steps } from "../engine/call";
import { controlLimits, type Doubt } from "../engine/control-limits";
import { type Fitter, fitModel } from "../engine/fit";
import type { Model } from "../engine/model";
import { PcaError } from "../errors";
import type { FloatArray, Matrix } from "../input/matrix";
import { flag, oneOf, parseOptions, type Rules, rule, withDefault } from "../input/option-rules";
import type { DataSource } from "../input/source";
import { type Read, settleNow } from "./calls";
import { configurationOf, type FitWarning } from "./family";

export interface DiagnoseOptions {
  /** The chance that a clean row exceeds each limit. Defaults to 0.01. */
  alpha?: number;
  /** `"data"`, the default, takes the limits from the rows of the fit or of `calibrate`. `"gaussian"` takes them from formulas. */
  limits?: "data" | "gaussian";
  /** Also gives each column's share of the blame. */
  contributions?: boolean;
}

export interface Diagnosis {
  /** Hotelling's T²: how far out each row lies along the components. */
  t2: FloatArray;
  /** Its squared residual, in the model's scaled units. */
  q: FloatArray;
  /** The column that is most to blame, or −1 if the row has no observed cell. */
  worstColumn: Int32Array;
  /** 1 for a row that raises the alarm, as a share `alpha` of clean rows do, and otherwise 0. */
  flagged: Uint8Array;
  /** n × d, if asked for. A row's shares sum to 1, unless it lies exactly at the mean. */
  contributions?: Matrix;
  t2Limit: number;
  qLimit: number;
}

const rules: Rules<Required<DiagnoseOptions>> = {
  alpha: withDefault(
    0.01,
    rule("a number between 0 and 1", (value) => typeof value === "number" && value > 0 && value < 1),
  ),
  limits: withDefault("data", oneOf("data", "gaussian")),
  contributions: withDefault(false, flag),
};

const WARNINGS: Record<Doubt, FitWarning> = {
  lacksRows: {
    code: "PCA_GAUSSIAN_LIMITS",
    message:
      "Too few of the model's rows were measured by these components, so its limits come from Gaussian formulas, " +
      "which may flag far more than alpha. Calibrate it on clean rows.",
  },
  hasUnlikeShards: {
    code: "PCA_UNLIKE_SHARDS",
    message:
      "The model was merged from models of unlike rows, and each measured its rows by its own components, " +
      "so the limits may flag more or fewer than alpha. Calibrate it on clean rows of every kind.",
  },
};

export function diagnosing(
  model: Model,
  X: unknown,
  given: unknown,
  warn: (warning: FitWarning) => void,
): Read<Diagnosis> {
  const options = settleNow(() => parseOptions("diagnose", rules, given));
  const input = settleNow(() => viewInput(model, "diagnose", X));
  return function* (call) {
    const [{ alpha, contributions }, gaussian] = [options(), options().limits === "gaussian"];
    const { center } = configurationOf(model).scores;
    const [t2Limit, qLimit, t2Alarm, qAlarm] = yield* controlLimits(
      call,
      model,
      { center, alpha, gaussian },
      (doubt) => warn(WARNINGS[doubt]),
    );
    const reading = { method: "diagnose", contributions, gaussian };
    const [{ data: t2 }, { data: q }, worst, shares] = yield* applyModel(call, model, reading, input);
    const flagged = new Uint8Array(t2.length).map((_, row) => Number(t2[row] > t2Alarm || q[row] > qAlarm));
    const worstColumn = new Int32Array(worst.data);
    return { t2, q, worstColumn, flagged, t2Limit, qLimit, ...(shares && { contributions: shares }) };
  };
}

/** The model with limits from these rows. */
export function* calibrated(call: Call, model: Model | undefined, input: DataSource): Steps<Model> {
  if (!model?.has("noiseVariance"))
    throw new PcaError("ERR_NOT_FITTED", "calibrate needs a model that was fitted here. Await fit() first.");
  const fitter: Fitter = {
    options: model.configuration.options,
    plan: () => ({ task: "calibrate" }),
    checkRows() {},
  };
  const result = (yield* fitModel(call, fitter, input, false, model)) as Model;
  // No rows were learnt, so a cursor in its metadata still holds.
  return Object.assign(result, {
    meaning: model.meaning,
    device: model.device,
    fileMetadata: model.fileMetadata,
  });
}
