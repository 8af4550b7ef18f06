// The native tasks that fit and apply the models that are fitted by EM.
import type { LatentMethod, LatentSettings } from "../../native/tasks";
import type { Configuration } from "../family";

/** `settingsFor` throws if the options do not suit data of that many columns. */
export function latentTasks(
  settingsFor: (cols: number) => LatentSettings,
): Pick<Configuration, "plan" | "applySpec" | "sharding"> {
  return {
    plan({ cols, rows, reopens, partial }) {
      const settings = settingsFor(cols);
      // Rows that fade must be taken in their order.
      if (partial || settings.halfLife) return { task: "latentStepwise", partial, ...settings };
      return { task: reopens && rows === undefined ? "latentMultiPass" : "latentInMemory", ...settings };
    },
    applySpec: (method: LatentMethod) => ({ task: "latentApply", method }),
    sharding: { method: "multiPass", settings: settingsFor },
  };
}
