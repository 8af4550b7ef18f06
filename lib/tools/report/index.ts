import type { AnyEstimator } from "../../internal";
import { convergenceChart, MAX_BARS, runningSums, screeChart } from "./charts";
import {
  arrowSection,
  biplotSection,
  columnsOf,
  contributionsSection,
  correlationsSection,
  loadingsSection,
} from "./column-sections";
import { factsOf } from "./facts";
import { count, percent, plural, shorten } from "./format";
import { type Grouping, groupRows, rowNamesOf } from "./groups";
import { type Html, html } from "./html";
import { levelsSection } from "./levels";
import { ownScores } from "./own-scores";
import type { RowSample } from "./sample";
import { type Cloud, ellipsesOn, mainScatter, type Plane, planeScatter } from "./scatter";
import { servingAttributes } from "./serving";
import { styles } from "./style";
import { eigenvalueTable } from "./tables";
import { columnNames } from "./variables";

export interface Report {
  title: string;
  model: AnyEstimator;
  sample: RowSample;
  /** The labels to colour by, if they form groups. */
  preferredLabels: readonly string[];
  /** The one to colour by in any case. */
  colourBy?: string;
  missingCells?: number;
  facts: readonly (readonly [name: string, value: string])[];
  /** What was said while the files were read. */
  notices: readonly string[];
  /** What is doubtful about the fit. */
  warning?: string;
}

const EIGENVALUES_SHOWN = 20;
const THIRD_PLANES: Plane[] = [
  [0, 2],
  [1, 2],
];

async function scoresSection(
  { model, sample }: Report,
  { label, groups }: Grouping,
  cloud: Cloud,
): Promise<Html> {
  const { scores } = cloud;
  const chart = await mainScatter(cloud, (row) =>
    sample.labels
      .slice(0, 2)
      .map((column) => shorten(column[row], 24))
      .join(" · "),
  );
  const hasEllipses = ellipsesOn(cloud, [0, 1]).some((outline) => outline.length > 0);
  const shown =
    scores.rows < model.nSamplesSeen
      ? `A random ${count(scores.rows)} of the ${count(model.nSamplesSeen)} rows`
      : "Every row";
  const { drift, normalize } = servingAttributes(model);
  const laterSteps = [drift && "aligned", normalize && "normalized"].filter(Boolean).join(" and ");
  const legend = groups.map(
    ({ name, rows }, index) =>
      html`<li class="g${index}">${shorten(name, 40)} <small>(${count(rows.length)})</small></li>`,
  );
  return html`<section id="scores"><h2>Scores</h2>
<p>${shown} on the first ${scores.cols > 1 ? "two components" : "component"}${label !== undefined && html`, coloured by <b>${shorten(label, 60)}</b>`}.${hasEllipses && " An ellipse holds 95% of its group, if that is normally distributed."}${cloud.rowNames && " Rows are named where there is room."}${laterSteps && ` The scores are drawn before they are ${laterSteps}.`}</p>
${label !== undefined && html`<ul class="legend">${legend}</ul>`}${chart}</section>`;
}

async function cumulativeSections(model: AnyEstimator): Promise<Html> {
  const { shares, total, quantity } = factsOf(model);
  const forNinety = 1 + runningSums(shares).findIndex((sum) => sum >= 0.9);
  const reach =
    forNinety > 0
      ? `Reaching 90% takes ${plural(forNinety, "component")}.`
      : `${percent(1 - total)} lies outside the model.`;
  return html`<section id="scree"><h2>Explained ${quantity}</h2>
<p>The share of each ${shares.length > MAX_BARS ? `of the first ${MAX_BARS} components` : "component"}.</p>
${await screeChart(shares, quantity, "each")}</section>
<section id="cumulative"><h2>Cumulative ${quantity}</h2><p>${reach}</p>
${await screeChart(shares, quantity, "sum")}</section>`;
}

/** Of a fit that iterates, the second chart shows its convergence. */
async function explainedSections(model: AnyEstimator): Promise<Html> {
  const { shares, quantity, convergence } = factsOf(model);
  if (!convergence) return cumulativeSections(model);
  const { converged, nIter, lowerBounds } = convergence;
  const bounds = Array.from(lowerBounds, (bound) => bound / model.nSamplesSeen);
  const iterations = plural(nIter, "iteration");
  return html`<section id="scree"><h2>Explained ${quantity}</h2>
<p>Bars show each component, and the line their sum.</p>
${await screeChart(shares, quantity, "both")}</section>
<section id="convergence" class="${!converged && "warning"}"><h2>Convergence</h2>
<p>${converged ? `The likelihood bound settled in ${iterations}.` : `Not converged after ${iterations}: raise --max-iter.`}</p>
${bounds.length > 0 && (await convergenceChart(bounds))}</section>`;
}

function headline(model: AnyEstimator): string {
  const { shares, total, quantity } = factsOf(model);
  // That all the components explain everything is no news.
  if (shares.length > 2 && total > 0.9995) {
    return `The first 2 of ${count(shares.length)} components explain ${percent(shares[0] + shares[1])} of the ${quantity}.`;
  }
  return `${plural(shares.length, "component")} explain${shares.length === 1 ? "s" : ""} ${percent(total)} of the ${quantity}.`;
}

/** What a reader must know of the table before trusting the page. */
function inputNote({ model, sample, missingCells = 0 }: Report): string {
  const leftOut = sample.labelNames.filter((name) => !Object.hasOwn(model.categories ?? {}, name));
  const gaps =
    missingCells > 0
      ? `${plural(missingCells, "cell")} ${missingCells === 1 ? "was" : "were"} missing`
      : "No cell was missing";
  const columns =
    leftOut.length > 0
      ? `Left out of the fit: ${shorten(leftOut.join(", "), 300)}`
      : "No column was left out";
  return `${gaps}${model.absent === "missing" ? ", beside those with no entry" : ""}. ${columns}.`;
}

/** The commonest way for a PCA to mislead: one column in larger units than the rest. */
function unitsWarning(model: AnyEstimator): Html | false {
  const { unscaled } = factsOf(model);
  if (!unscaled || model.nFeaturesIn < 3) return false;
  const variance = unscaled.variance();
  const total = variance.reduce((a, b) => a + b, 0);
  const column = variance.findIndex((value) => value > 0.8 * total);
  return (
    column >= 0 &&
    html`<section class="warning"><b>${shorten(columnNames(model)[column], 60)}</b> alone holds ${percent(variance[column] / total)} of the variance.
If the columns have different units, fit with ${unscaled.flags}.</section>`
  );
}

function eigenvalueSection(model: AnyEstimator): Html {
  const { shares, quantity, eigenvalues, hasCorrelations, caveat } = factsOf(model);
  return html`<section id="eigenvalues"><h3>${eigenvalues ? "Eigenvalues" : `Shares of ${quantity}`}</h3>
<p>${hasCorrelations ? `The ${quantity} along each component.` : caveat}${shares.length > EIGENVALUES_SHOWN && ` These are the first ${EIGENVALUES_SHOWN} of ${count(shares.length)}.`}</p>
${eigenvalueTable(shares.slice(0, EIGENVALUES_SHOWN), eigenvalues)}</section>`;
}

async function planeSection(cloud: Cloud, plane: Plane): Promise<Html> {
  return html`<section><h3>Scores <span>PC${plane[0] + 1} and PC${plane[1] + 1}</span></h3>${await planeScatter(cloud, plane)}</section>`;
}

async function cloudOf({ model, sample }: Report, { groups }: Grouping): Promise<Cloud> {
  const { shares, quantity } = factsOf(model);
  return {
    scores: await ownScores(model, sample.matrix),
    groups,
    axisTitles: shares.slice(0, 3).map((share, index) => `PC${index + 1} (${percent(share)} of ${quantity})`),
    rowNames: rowNamesOf(sample),
  };
}

/** One page that needs no network and runs no script. */
export async function renderReport(report: Report): Promise<string> {
  const { title, model, sample, preferredLabels, facts, notices, warning } = report;
  const grouping = groupRows(sample, preferredLabels, report.colourBy);
  const cloud = await cloudOf(report, grouping);
  const columns = columnsOf(model);
  // A component that explains nothing spans no plane.
  const [, hasSecond = false, hasThird = false] = Array.from(columns.facts.shares, (share) => share > 0);
  const planes = hasThird ? THIRD_PLANES : [];
  const planeSections = await Promise.all(
    planes.flatMap((plane) => [planeSection(cloud, plane), arrowSection(columns, cloud, plane)]),
  );
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title} · ${model.family.name}</title>
<style>${styles(grouping.groups)}</style></head>
<body><main>
<header><h1>${title}</h1>
<p>${model.family.name} of ${plural(model.nSamplesSeen, "row")} and ${plural(model.nFeaturesIn, "column")}.
<b>${headline(model)}</b></p>
<p id="input">${inputNote(report)}</p></header>
${warning !== undefined && html`<section class="warning">${warning}</section>`}${unitsWarning(model)}
<div class="charts">${await scoresSection(report, grouping, cloud)}<div class="side">${await explainedSections(model)}</div></div>
${hasSecond && html`<div class="pairs">${await levelsSection(model, sample.matrix, cloud)}${await biplotSection(columns, cloud)}${await arrowSection(columns, cloud, [0, 1])}${planeSections}</div>`}
<div class="tables">${eigenvalueSection(model)}${correlationsSection(columns)}</div>
${loadingsSection(columns)}
${contributionsSection(columns)}
<section id="facts"><h2>This run</h2>
<dl>${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${shorten(value, 400)}</dd></div>`)}</dl>
${notices.length > 0 && html`<ul class="notices">${notices.slice(0, 20).map((notice) => html`<li>${notice}</li>`)}</ul>`}</section>
</main></body></html>
`.source;
}
