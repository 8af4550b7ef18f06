import type { Group } from "./groups";
import { Html } from "./html";

const BASE = `
:root { --ink: #1b2330; --soft: #5b6676; --rule: #e4e8ee; --accent: #33415c; --bar: #9db4d8; }
* { box-sizing: border-box; }
body { margin: 0; background: #f5f6f9; color: var(--ink); font: 14px/1.45 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; }
main { max-width: 1200px; margin: auto; padding: 26px 24px 32px; display: grid; gap: 16px; grid-template-columns: minmax(0, 1fr); }
h1 { margin: 0; font-size: 26px; line-height: 1.25; letter-spacing: -0.01em; overflow-wrap: anywhere; }
h2, h3 { margin: 0; font-size: 16px; }
h4 { margin: 0 0 6px; font-size: 14px; }
h3 span, h4 span, p, dt, .legend small { color: var(--soft); font-weight: 400; }
p { margin: 2px 0 10px; font-size: 13px; overflow-wrap: anywhere; }
header p { margin: 4px 0 0; font-size: 15px; }
header b { color: var(--ink); }
section { background: #fff; border: 1px solid var(--rule); border-radius: 10px; padding: 16px 18px; break-inside: avoid; }
.charts { display: grid; gap: 16px; grid-template-columns: minmax(0, 5fr) minmax(0, 3fr); }
.side { display: grid; gap: 16px; }
.pairs { display: grid; gap: 16px; grid-template-columns: repeat(2, minmax(0, 1fr)); }
.pairs section > svg { max-width: 560px; margin: auto; }
.key { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 8px 0 0; padding: 0; list-style: none; font-size: 12px; overflow-wrap: anywhere; }
.tables { display: flex; flex-wrap: wrap; gap: 16px; }
#eigenvalues { flex: 2 1 340px; min-width: 0; }
#eigenvalues table { max-width: 620px; }
#correlations { flex: 3 1 600px; min-width: 0; }
.warning { border-color: #e9c46a; background: #fff9e8; }
section > svg { display: block; width: 100%; height: auto; }
svg text { font-size: 12px; fill: var(--soft); }
svg .axis { font-size: 13px; fill: var(--ink); }
svg .name { font-size: var(--size); font-weight: 700; text-anchor: middle; fill: var(--ink); stroke: #fff; stroke-width: 4; stroke-linejoin: round; paint-order: stroke; pointer-events: none; }
.grid { stroke: #edf0f4; }
.zero { stroke: #c3cad5; }
.bar { fill: var(--bar); }
.line { fill: none; stroke: var(--accent); stroke-width: 2; stroke-linejoin: round; }
.dot { fill: var(--accent); }
.points circle { fill: var(--colour); fill-opacity: 0.7; }
.points circle:hover { fill-opacity: 1; stroke: var(--ink); }
.specks { fill: none; stroke: var(--colour); stroke-opacity: 0.7; stroke-linecap: round; }
.behind .specks { stroke-opacity: 0.35; }
.ellipse { fill: var(--colour); fill-opacity: 0.04; stroke: var(--colour); stroke-width: 1.2; }
.level { fill: var(--ink); stroke: #fff; }
.unit { fill: none; stroke: #98a2b1; }
.arrow { fill: none; stroke: #4d6a9c; stroke-width: 1.3; stroke-linejoin: round; }
.arrow:hover { stroke: var(--ink); stroke-width: 2.5; }
.labels { pointer-events: none; }
.labels path { stroke: #5b6676; stroke-width: 0.8; stroke-dasharray: 1.5 1.5; }
svg .labels text { font-size: var(--size); fill: var(--ink); stroke: #fff; stroke-opacity: 0.85; stroke-width: 3; stroke-linejoin: round; paint-order: stroke; }
svg .labels .minor { font-size: 9.5px; fill: #717c8c; stroke: none; }
.on-phone { display: none; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin: 0 0 6px; padding: 0; list-style: none; font-size: 13px; cursor: default; }
.legend li::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 50%; background: var(--colour); }
.components { display: grid; gap: 18px 40px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); }
.bars { width: 100%; max-width: 620px; table-layout: fixed; border-collapse: collapse; font-size: 13px; }
.bars th { width: var(--names); padding: 1px 10px 1px 0; font-weight: 400; text-align: left; white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.bars td:last-child { width: 60px; text-align: right; color: var(--soft); font-variant-numeric: tabular-nums; }
.track { position: relative; background: linear-gradient(#c3cad5, #c3cad5) center / 1px 100% no-repeat; }
.track i { position: absolute; top: 4px; bottom: 4px; print-color-adjust: exact; }
.plus { left: 50%; background: #4d6a9c; border-radius: 0 3px 3px 0; }
.minus { right: 50%; background: #d9a05b; border-radius: 3px 0 0 3px; }
.contributions .track { background: none; }
.contributions i { left: 0; background: var(--bar); border-radius: 0 3px 3px 0; }
.contributions .track::after { content: ""; position: absolute; top: 0; bottom: 0; left: var(--equal); border-left: 1.5px dashed #c2362b; }
.scrolls { overflow-x: auto; }
.numbers { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
.numbers :is(th, td) { padding: 2px 8px; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap; print-color-adjust: exact; }
.numbers th { font-weight: 600; }
.numbers th[colspan] { border-left: 10px solid #fff; border-bottom-color: #98a2b1; text-align: center; }
.numbers th:first-child { max-width: min(230px, 26vw); padding-left: 0; text-align: left; overflow: hidden; text-overflow: ellipsis; }
.numbers th[scope] { font-weight: 400; }
.above { background: rgb(110 145 200 / var(--shade)); }
.below { background: rgb(217 160 91 / var(--shade)); }
dl { display: grid; gap: 10px 24px; grid-template-columns: repeat(auto-fill, minmax(230px, 1fr)); margin: 10px 0 0; }
dt { font-size: 12px; }
dd { margin: 0; overflow-wrap: anywhere; }
.notices { margin: 12px 0 0; padding: 10px 0 0 18px; border-top: 1px solid var(--rule); color: var(--soft); font-size: 13px; overflow-wrap: anywhere; }
@media (max-width: 820px) { main { padding: 16px 10px; } .charts, .pairs { grid-template-columns: minmax(0, 1fr); } }
@media (max-width: 520px) { #scores svg > text { font-size: 17px; } .on-desk { display: none; } .on-phone { display: inline; } #correlations table { font-size: 11px; } .numbers :is(th, td) { padding-inline: 2px; } }
@media print { body { background: none; } }
`;

/** The page's styles. Pointing at a group in the legend fades the other groups, with no script. */
export function styles(groups: readonly Group[]): Html {
  const rules = groups.map(
    ({ colour }, index) =>
      `.g${index} { --colour: ${colour}; } main:has(li.g${index}:hover) :is(.points circle, .name, .specks, .ellipse):not(.g${index}) { opacity: 0.08; }`,
  );
  return new Html(BASE + rules.join("\n"));
}
