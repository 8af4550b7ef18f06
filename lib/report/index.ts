import type { IncrementalPCA, LogisticPCA, PCA } from "../index";
import { madeUpName } from "../io/table";
import { convergenceChart, loadingsTable, MAX_BARS, runningSums, scatterChart, screeChart } from "./charts";
import { count, percent, plural, shorten } from "./format";
import { type Grouping, groupRows } from "./groups";
import { type Html, html } from "./html";
import type { RowSample } from "./sample";
import { styles } from "./style";

export type Model = PCA | IncrementalPCA | LogisticPCA;

export interface Report {
  title: string;
  model: Model;
  sample: RowSample;
  /** The labels to colour by, if they form groups. */
  preferredLabels: readonly string[];
  facts: readonly (readonly [name: string, value: string])[];
  /** What was said while the files were read. */
  notices: readonly string[];
}

export const MODEL_NAMES = { pca: "PCA", incremental: "IncrementalPCA", logistic: "LogisticPCA" };
const LOADINGS_SHOWN = 10;
const COMPONENTS_SHOWN = 4;

/** What each component explains, and of what. */
export function explained(model: Model): { shares: number[]; total: number; quantity: string } {
  const isLogistic = model.kind === "logistic";
  const shares = [...(isLogistic ? model.explainedDevianceRatio : model.explainedVarianceRatio)];
  return { shares, total: shares.reduce((a, b) => a + b, 0), quantity: isLogistic ? "deviance" : "variance" };
}

async function scoresSection({ model, sample }: Report, { label, groups }: Grouping): Promise<Html> {
  const { shares, quantity } = explained(model);
  const scores = await model.transform(sample.matrix);
  const chart = await scatterChart({
    scores,
    groups,
    axisTitles: shares.slice(0, 2).map((share, index) => `PC${index + 1} (${percent(share)} of ${quantity})`),
    describe: (row) =>
      sample.labels
        .slice(0, 2)
        .map((column) => shorten(column[row], 24))
        .join(" · "),
  });
  const shown =
    scores.rows < model.nSamplesSeen
      ? `A random ${count(scores.rows)} of the ${count(model.nSamplesSeen)} rows`
      : "Every row";
  const legend = groups.map(
    ({ name, rows }, index) =>
      html`<li class="g${index}">${shorten(name, 40)} <small>(${count(rows.length)})</small></li>`,
  );
  return html`<section id="scores"><h2>Scores</h2>
<p>${shown} on the first ${shares.length > 1 ? "two components" : "component"}${label !== undefined && html`, coloured by <b>${shorten(label, 60)}</b>`}.</p>
${label !== undefined && html`<ul class="legend">${legend}</ul>`}${chart}</section>`;
}

async function varianceSections(model: Model): Promise<Html> {
  const { shares, total, quantity } = explained(model);
  const forNinety = 1 + runningSums(shares).findIndex((sum) => sum >= 0.9);
  const reach =
    forNinety > 0
      ? `Reaching 90% takes ${plural(forNinety, "component")}.`
      : `${percent(1 - total)} lies outside the model.`;
  return html`<section id="scree"><h2>Explained variance</h2>
<p>The share of each ${shares.length > MAX_BARS ? `of the first ${MAX_BARS} components` : "component"}.</p>
${await screeChart(shares, quantity, "each")}</section>
<section id="cumulative"><h2>Cumulative variance</h2><p>${reach}</p>
${await screeChart(shares, quantity, "sum")}</section>`;
}

async function devianceSections(model: LogisticPCA): Promise<Html> {
  const { shares, quantity } = explained(model);
  const bounds = Array.from(model.lowerBounds, (bound) => bound / model.nSamplesSeen);
  const iterations = plural(model.nIter, "iteration");
  return html`<section id="scree"><h2>Explained deviance</h2>
<p>Bars show each component, and the line their sum.</p>
${await screeChart(shares, quantity, "both")}</section>
<section id="convergence" class="${!model.converged && "warning"}"><h2>Convergence</h2>
<p>${model.converged ? `The likelihood bound settled in ${iterations}.` : `Not converged after ${iterations}: raise --max-iter.`}</p>
${bounds.length > 0 && (await convergenceChart(bounds))}</section>`;
}

function columnNames(model: Model): readonly string[] {
  return model.featureNames ?? Array.from({ length: model.nFeaturesIn }, (_, column) => madeUpName(column));
}

function headline(model: Model): string {
  const { shares, total, quantity } = explained(model);
  // That all the components explain everything is no news.
  if (shares.length > 2 && total > 0.9995) {
    return `The first 2 of ${count(shares.length)} components explain ${percent(shares[0] + shares[1])} of the ${quantity}.`;
  }
  return `${plural(shares.length, "component")} explain${shares.length === 1 ? "s" : ""} ${percent(total)} of the ${quantity}.`;
}

/** The commonest way for a PCA to mislead: one column in larger units than the rest. */
function unitsWarning(model: Model): Html | false {
  if (model.kind === "logistic" || (model.kind === "pca" && model.scale) || model.nFeaturesIn < 3)
    return false;
  const { variance } = model;
  const total = variance.reduce((a, b) => a + b, 0);
  const column = variance.findIndex((value) => value > 0.8 * total);
  return (
    column >= 0 &&
    html`<section class="warning"><b>${shorten(columnNames(model)[column], 60)}</b> alone holds ${percent(variance[column] / total)} of the variance.
If the columns have different units, fit with ${model.kind !== "pca" && "--model pca "}--scale.</section>`
  );
}

function loadingsSection({ model }: Report): Html {
  const { shares, quantity } = explained(model);
  const { data, cols } = model.components;
  const names = columnNames(model);
  const longest = names.reduce((most, name) => Math.max(most, name.length), 0);
  const tables = shares.slice(0, COMPONENTS_SHOWN).map(
    (share, index) => html`<div><h3>PC${index + 1} <span>${percent(share)} of ${quantity}</span></h3>
${loadingsTable(data.subarray(index * cols, (index + 1) * cols), names, LOADINGS_SHOWN)}</div>`,
  );
  const meaning = model.kind === "logistic" ? ": the change in log-odds for one unit of score" : "";
  return html`<section id="loadings" style="--names:${Math.min(54, 8 + 1.4 * longest)}%"><h2>Strongest loadings</h2>
<p>The columns that weigh most in each component${meaning}.</p><div class="components">${tables}</div></section>`;
}

/** One page that needs no network and runs no script. */
export async function renderReport(report: Report): Promise<string> {
  const { title, model, sample, preferredLabels, facts, notices } = report;
  const grouping = groupRows(sample, preferredLabels);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title} · ${MODEL_NAMES[model.kind]}</title>
<style>${styles(grouping.groups)}</style></head>
<body><main>
<header><h1>${title}</h1>
<p>${MODEL_NAMES[model.kind]} of ${plural(model.nSamplesSeen, "row")} and ${plural(model.nFeaturesIn, "column")}.
<b>${headline(model)}</b></p></header>
${unitsWarning(model)}
<div class="charts">${await scoresSection(report, grouping)}<div class="side">${await (model.kind === "logistic" ? devianceSections(model) : varianceSections(model))}</div></div>
${loadingsSection(report)}
<section id="facts"><h2>This run</h2>
<dl>${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${shorten(value, 400)}</dd></div>`)}</dl>
${notices.length > 0 && html`<ul class="notices">${notices.slice(0, 20).map((notice) => html`<li>${notice}</li>`)}</ul>`}</section>
</main></body></html>
`.source;
}
