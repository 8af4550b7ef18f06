import { runningSums } from "./charts";
import { decimals, percent, shorten, shortenColumn, significant } from "./format";
import { type Html, html } from "./html";
import { type ComponentColumns, largest } from "./variables";

const nameCell = (name: string): Html =>
  html`<th scope="row" title="${shorten(name, 200)}">${shortenColumn(name, 60)}</th>`;

const orDash = (value: number, format: (value: number) => string): string =>
  Number.isFinite(value) ? format(value) : "–";

/** The largest weights of one component, as bars either side of zero. */
export function loadingsTable(weights: Float64Array, names: readonly string[], most: number): Html {
  const columns = largest(weights.map(Math.abs), most);
  const longest = Math.abs(weights[columns[0]]) || 1;
  return html`<table class="bars loadings">${columns.map(
    (column) => html`
<tr>${nameCell(names[column])}<td class="track"><i class="${weights[column] < 0 ? "minus" : "plus"}" style="width:${(50 * Math.abs(weights[column])) / longest}%"></i></td><td>${decimals(weights[column], longest < 0.1 ? 3 : 2)}</td></tr>`,
  )}</table>`;
}

/** The largest contributions to one component, against the line of equal shares. */
export function contributionsTable(shares: Float64Array, names: readonly string[], most: number): Html {
  const columns = largest(shares, most);
  const longest = shares[columns[0]];
  return html`<table class="bars contributions" style="--equal:${100 / shares.length / longest}%">${columns.map(
    (column) => html`
<tr>${nameCell(names[column])}<td class="track"><i style="width:${(100 * shares[column]) / longest}%"></i></td><td>${decimals(100 * shares[column], longest < 0.01 ? 3 : 1)}%</td></tr>`,
  )}</table>`;
}

export function eigenvalueTable(shares: readonly number[], eigenvalues: Float64Array | undefined): Html {
  const sums = runningSums(shares);
  return html`<table class="numbers"><tr><th>Component</th>${eigenvalues && html`<th>Eigenvalue</th>`}<th>Share</th><th>Cumulative</th></tr>${shares.map(
    (share, index) => html`
<tr><th scope="row">PC${index + 1}</th>${eigenvalues && html`<td>${orDash(eigenvalues[index], significant)}</td>`}<td>${percent(share)}</td><td>${percent(sums[index])}</td></tr>`,
  )}</table>`;
}

/** These columns' correlation with each component and its square, cos². The shade shows the size. */
export function correlationTable(
  components: readonly Required<ComponentColumns>[],
  names: readonly string[],
  columns: readonly number[],
): Html {
  const titles = components.map((_, index) => html`<th>PC${index + 1}</th>`);
  const shaded = (value: number): Html =>
    html`<td class="${value < 0 ? "below" : "above"}" style="--shade:${Math.round(55 * Math.abs(value) || 0)}%">${orDash(value, (known) => decimals(known, 2))}</td>`;
  const lines = columns.map((column) => {
    const values = components.map(({ correlations }) => correlations[column]);
    const squares = values.map((value) => value ** 2);
    const all = components.length > 1 ? [squares.reduce((a, b) => a + b)] : [];
    return html`\n<tr>${nameCell(names[column])}${[...values, ...squares, ...all].map(shaded)}</tr>`;
  });
  const hasSum = components.length > 1;
  return html`<div class="scrolls"><table class="numbers">
<tr><td></td><th colspan="${titles.length}">Correlation</th><th colspan="${titles.length + Number(hasSum)}">cos²</th></tr>
<tr><th>Column</th>${titles}${titles}${hasSum && html`<th>Sum</th>`}</tr>${lines}</table></div>`;
}
