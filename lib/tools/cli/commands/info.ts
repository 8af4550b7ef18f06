import type { Command } from "commander";
import { type AnyEstimator, quoteAll, usageError } from "../../../internal";
import { factsOf } from "../../report/facts";
import { count, percent } from "../../report/format";
import { servingFacts } from "../../report/serving";
import { aligned, attributesJson } from "../attributes";
import { printable } from "../failures";
import { loadModel } from "../inputs";
import { checkLoadingsPath, LOADINGS_FLAG, openLoadings, TOP_FLAG } from "../loadings";
import { checkDistinct, Output } from "../output";

const SHARES_SHOWN = 8;

function fittedFacts(model: AnyEstimator): [string, string][] {
  const { shares, total, quantity, convergence, details = [] } = factsOf(model);
  const each =
    shares.slice(0, SHARES_SHOWN).map(percent).join(", ") + (shares.length > SHARES_SHOWN ? ", ..." : "");
  const facts: [string, string][] = [
    ["Features", count(model.nFeaturesIn) + (model.featureNames ? `: ${quoteAll(model.featureNames)}` : "")],
    ["Components", count(model.nComponents)],
    ["Explained", `${percent(total)} of the ${quantity} (${each})`],
    ...details,
  ];
  if (convergence)
    facts.push([
      "Iterations",
      `${convergence.nIter}, ${convergence.converged ? "converged" : "not converged"}`,
    ]);
  return facts;
}

function describe(model: AnyEstimator): string {
  const facts: [string, string][] = [
    ["Model", `${model.family.name} (${model.kind})`],
    ["Rows seen", count(model.nSamplesSeen) + (model.isFitted ? "" : ", too few to be used yet")],
    ...(model.isFitted ? fittedFacts(model) : []),
    ...servingFacts(model),
  ];
  if (model.absent) facts.push(["Absent cells", model.absent]);
  if (model.metadata !== undefined) facts.push(["Metadata", JSON.stringify(model.metadata)]);
  return printable(aligned(facts));
}

export function addInfo(program: Command, signal: AbortSignal): void {
  program
    .command("info")
    .description("describe a model file")
    .argument("<model>", "a model file, or - for standard input")
    .option("--json", "print the fitted attributes and the metadata as JSON")
    .option(...LOADINGS_FLAG)
    .option(...TOP_FLAG)
    .addHelpText(
      "after",
      "\nExamples:\n  pca-native info votes.model --json | jq .explainedDevianceRatio\n  pca-native info wine.model --loadings loadings.csv",
    )
    .action(
      async (path: string, { json, loadings, top }: { json?: boolean; loadings?: string; top?: number }) => {
        if (json && loadings === "-")
          throw usageError("only one of --loadings - and --json can have standard output.");
        checkLoadingsPath(loadings, top);
        checkDistinct([path], [loadings]);
        const model = await loadModel(path, { device: "cpu" }, signal);
        const description = json ? attributesJson(model, { metadata: model.metadata }) : describe(model);
        if (loadings) {
          const writeLoadings = await openLoadings(loadings, top);
          const outputs = await writeLoadings(model);
          signal.throwIfAborted();
          await Output.commit(outputs);
        }
        if (loadings !== "-") console.log(description);
      },
    );
}
