// The parts of the page that are about the columns.

import type { AnyEstimator } from "../../internal";
import { arrowChart, biplot, longestArrows, MAX_ARROWS, type Numbering, numbering } from "./arrows";
import { type Facts, factsOf, isRotated } from "./facts";
import { count, percent, significant } from "./format";
import { type Html, html } from "./html";
import type { Cloud, Plane } from "./scatter";
import { contributionsTable, correlationTable, loadingsTable } from "./tables";
import { type ComponentColumns, columnNames, componentColumns, largest } from "./variables";

const COMPONENTS_SHOWN = 10;
const CONTRIBUTIONS_SHOWN = 4;
const BARS_SHOWN = 10;
const CORRELATIONS_SHOWN = 20;

export interface Columns {
  facts: Facts;
  names: readonly string[];
  /** The first few. */
  components: ComponentColumns[];
  /** Whether the scores have unit variance, while the loadings are unit vectors. */
  isWhitened: boolean;
  numberOf: Numbering;
}

export function columnsOf(model: AnyEstimator): Columns {
  return {
    facts: factsOf(model),
    names: columnNames(model),
    components: [...componentColumns(model, COMPONENTS_SHOWN)],
    isWhitened: model.configuration.scores.whiten && !isRotated(model),
    numberOf: numbering(),
  };
}

const longestOnly = ({ names }: Columns): string | false =>
  names.length > MAX_ARROWS &&
  ` Of ${count(names.length)} columns, up to ${MAX_ARROWS} with the longest arrows are drawn on each plane.`;

function perComponent({ facts, names }: Columns, tables: (Html | false)[]): Html {
  const longest = names.reduce((most, name) => Math.max(most, name.length), 0);
  return html`<div class="components" style="--names:${Math.min(54, 12 + 1.4 * longest)}%">${tables.map(
    (table, index) =>
      table &&
      html`<div><h4>PC${index + 1} <span>${percent(facts.shares[index])} of ${facts.quantity}</span></h4>${table}</div>`,
  )}</div>`;
}

export function loadingsSection(columns: Columns): Html {
  const { facts, names, components } = columns;
  const tables = components.map(({ loadings }) => loadingsTable(loadings, names, BARS_SHOWN));
  return html`<section id="loadings"><h2>Strongest loadings</h2>
<p>The columns that weigh most in each component${facts.loadingMeaning && `: ${facts.loadingMeaning}`}.</p>${perComponent(columns, tables)}</section>`;
}

export function contributionsSection(columns: Columns): Html | false {
  const { names, components } = columns;
  const tables = components
    .slice(0, CONTRIBUTIONS_SHOWN)
    .map(
      ({ contributions }) =>
        !Number.isNaN(contributions[0]) && contributionsTable(contributions, names, BARS_SHOWN),
    );
  return (
    tables.some(Boolean) &&
    html`<section id="contributions"><h3>Contributions</h3>
<p>Each column's share of a component's squared loadings${names.length > BARS_SHOWN && `: the largest ${BARS_SHOWN} of ${count(names.length)}`}.
The dashed line marks equal shares, ${significant(100 / names.length, 2)}%.</p>${perComponent(columns, tables)}</section>`
  );
}

export function correlationsSection({ facts, names, components }: Columns): Html | false {
  const known = components
    .slice(0, 3)
    .flatMap(({ correlations, ...rest }) => (correlations ? [{ correlations, ...rest }] : []));
  if (known.length === 0) return false;
  // A constant column comes last.
  const quality = known[0].correlations.map((_, column) => {
    const sum = known.reduce((total, { correlations }) => total + correlations[column] ** 2, 0);
    return Number.isNaN(sum) ? -1 : sum;
  });
  const shown = largest(quality, CORRELATIONS_SHOWN);
  return html`<section id="correlations"><h3>Correlations and cos²</h3>
<p>cos², the correlation squared, is the share of a column's variance that a component explains.
${names.length > shown.length && `These are the ${shown.length} best explained of ${count(names.length)} columns.`}
${shown.some((column) => quality[column] < 0) && "A constant column has neither."} ${facts.caveat}</p>
${correlationTable(known, names, shown)}</section>`;
}

/** The correlation circle, for which the loadings stand in if the model has no correlations. */
export async function arrowSection(columns: Columns, { axisTitles }: Cloud, plane: Plane): Promise<Html> {
  const { facts, names, components } = columns;
  const [xs, ys] = plane.map((index) => components[index].correlations ?? components[index].loadings);
  const isCircle = facts.hasCorrelations;
  const meaning = isCircle
    ? "Each column's correlation with the two components. The nearer to the circle, the better they explain it."
    : `Each column's loadings. ${facts.caveat}`;
  return html`<section class="arrows"><h3>${isCircle ? "Correlation circle" : "Loadings"} <span>PC${plane[0] + 1} and PC${plane[1] + 1}</span></h3>
${plane[1] === 1 && html`<p>${meaning}${longestOnly(columns)}</p>`}
${await arrowChart(longestArrows(names, xs, ys), axisTitles, plane, isCircle, columns.numberOf)}</section>`;
}

export async function biplotSection(columns: Columns, cloud: Cloud): Promise<Html> {
  const { facts, names, components, isWhitened } = columns;
  // Whitening divided each score by its deviation.
  const steps = components
    .slice(0, 2)
    .map(({ loadings }, index) =>
      loadings.map((loading) => loading * (isWhitened ? Math.sqrt(facts.shares[index]) : 1)),
    );
  return html`<section id="biplot"><h3>Biplot <span>PC1 and PC2</span></h3>
<p>The further a row lies along an arrow, the higher the model puts it in that column. The axes measure the rows only.${longestOnly(columns)}</p>
${await biplot(cloud, names, steps, columns.numberOf)}</section>`;
}
