// The native tasks that fit and apply the models that are fitted by EM.
import type { LatentMethod, LatentSettings } from "../../native/tasks";
import type { Configuration } from "../family";

/** `settingsFor` throws if the options do not suit data of that many columns. */
export function latentTasks(
  settingsFor: (cols: number) => LatentSettings,
): Pick<Configuration, "plan" | "applySpec" | "sharding"> {
  return {
    plan({ cols, rows, reopens, partial }) {
      const whole = reopens && rows === undefined ? "latentMultiPass" : "latentInMemory";
      return { task: partial ? "latentStepwise" : whole, ...settingsFor(cols) };
    },
    applySpec: (method: LatentMethod) => ({ task: "latentApply", method }),
    sharding: { method: "multiPass", settings: settingsFor },
  };
}
