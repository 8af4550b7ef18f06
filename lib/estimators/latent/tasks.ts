// The native tasks that fit and apply the models that are fitted by EM.
import type { Effort } from "../../native/cuda-cost";
import type { LatentMethod, LatentSettings } from "../../native/tasks";
import type { Configuration } from "../family";
import { FIRST_ROWS } from "./layout";

/** Three products with the packed moments, and the likelihood's formula for each cell. */
export const iterationFlopsPerRow = (k: number, d: number): number => d * (3 * (k + 1) * (k + 2) + 60);
/** About how many iterations a fit or a posterior takes. It only weighs a job, to choose its device. */
const USUAL_ITERATIONS = 20;
/** The same, for the rough posteriors of partialFit and of a pass over a shard. */
const ROUGH_ITERATIONS = 6;

/** An entry takes about as long as so many cells. */
const ENTRY_SLOWDOWN = 3;

export function iterated(flopsPerRow: number, iterations: number): Effort {
  return { flopsPerRow: flopsPerRow * iterations, iterations };
}

function startingFlopsPerRow(settings: LatentSettings, cols: number): number {
  const k = settings.nComponents === null ? Math.min(settings.maxComponents, cols) : settings.nComponents;
  return iterationFlopsPerRow(k, cols);
}

/** `settingsFor` throws if the options do not suit data of that many columns. Real cells give a posterior in one step. */
export function latentTasks(
  settingsFor: (cols: number) => LatentSettings,
  { hasRealCells = false } = {},
): Pick<Configuration<LatentMethod>, "plan" | "planApply" | "sharding" | "withoutRows"> {
  return {
    plan({ cols, rows, firstRows, sparse, reopens, partial }) {
      const settings = settingsFor(cols);
      const { maxIter, tol } = settings;
      const flops =
        startingFlopsPerRow(settings, cols) *
        (sparse?.absent === "missing" ? (ENTRY_SLOWDOWN * sparse.entriesPerRow) / cols : 1);
      if (partial) {
        return {
          spec: { task: "latentStepwise", ...settings },
          ...iterated(flops, ROUGH_ITERATIONS),
          batchRows: firstRows,
          slicePerItem: true,
        };
      }
      const iterations = tol > 0 ? Math.min(maxIter, USUAL_ITERATIONS) : maxIter;
      const isMultiPass = reopens && rows === undefined;
      return {
        spec: { task: isMultiPass ? "latentMultiPass" : "latentInMemory", ...settings },
        ...iterated(flops, iterations),
        passes: isMultiPass ? iterations : 1,
        maxIterations: maxIter,
      };
    },
    planApply(method, k, d) {
      const iterations = hasRealCells ? 1 : USUAL_ITERATIONS;
      const givesEveryCell = ["inverseTransform", "predictProba", "impute", "diagnose"].includes(method);
      return {
        spec: { task: "latentApply", method },
        ...(method === "inverseTransform"
          ? { flopsPerRow: 2 * k * d }
          : iterated(iterationFlopsPerRow(k, d), iterations)),
        flopsPerEntry: givesEveryCell
          ? undefined
          : { missing: iterations * iterationFlopsPerRow(k, ENTRY_SLOWDOWN) },
        modelCells: k * d,
      };
    },
    withoutRows: (model) =>
      model.has(FIRST_ROWS) ? { task: "latentWithoutRows", ...settingsFor(model.cols) } : undefined,
    sharding: {
      method: "multiPass",
      settings: settingsFor,
      flopsPerRow: (task, cols) =>
        startingFlopsPerRow(settingsFor(cols), cols) * (task === "latentPass" ? ROUGH_ITERATIONS : 1),
    },
  };
}
