// What a ProbabilisticPCA could not learn, and why.
import { message, option } from "../../errors";
import { columnName, diagnosis, type Judge } from "../latent/warnings";

interface JudgedOptions {
  noise: "shared" | "column";
  scale: boolean;
}

export function probabilisticJudge({ noise, scale }: JudgedOptions): Judge {
  // A noise for each column makes the fit as indifferent to units as `scale` does.
  const unitsMatter = !scale && noise === "shared";
  const nothingLearnt = message`ProbabilisticPCA learnt nothing beyond each column's mean. The columns may be constant or \
unrelated, or too few are observed together. \
${unitsMatter ? message`If their units differ, use ${option("scale", true)}.` : "Check the input, or add rows."}`;
  return {
    findFault(model, partial) {
      const columnAt = (j: number): string => `Column ${columnName(model, j)}`;
      const [dwarfed, empty] = [diagnosis(model, "dwarfedColumn"), diagnosis(model, "emptyColumn")];
      if (dwarfed >= 0) {
        return {
          code: "PCA_DWARFED_COLUMN",
          message: message`${columnAt(dwarfed)} varies so little beside the largest that the fit cannot resolve it. Use ${option("scale", true)}.`,
        };
      }
      if (diagnosis(model, "liveComponents") === 0)
        return { code: "PCA_NOTHING_LEARNT", message: nothingLearnt };
      if (empty >= 0) {
        return {
          code: "PCA_EMPTY_COLUMN",
          message: partial
            ? `${columnAt(empty)} has no observed cell in the first ${model.scalar("nSamplesSeen")} rows. It is guessed to be like the others until later rows have some.`
            : `${columnAt(empty)} has no observed cell, so it is only guessed to be like the others. Leave it out.`,
        };
      }
      return undefined;
    },
    explainNothingLearnt: () => nothingLearnt,
    explainSlowness: () =>
      unitsMatter
        ? message`Columns in different units, and components that the data barely supports, settle slowly. \
Use ${option("scale", true)} or fewer components`
        : "Columns that repeat others, and components that the data barely supports, settle slowly. " +
          "Leave out such columns or use fewer components",
  };
}
