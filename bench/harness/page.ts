// Writes a run's figures into docs/performance.md. Targets and verdicts stay in the console's report.
import {
  formatRatio,
  formatSeconds,
  formatSetting,
  formatTable,
  formatVerdict,
  significant,
} from "./markdown";
import type { Report, Row, Section } from "./results";

/** A section that the page gives as one line of a shared table: the range of a value over its rows. */
interface Range {
  label: string;
  value(row: Row): number | undefined;
  format(value: number): string;
}

const ratios = (label: string): Range => ({ label, value: ({ ratio }) => ratio, format: formatRatio });

const percentages = (label: string): Range => ({
  label,
  value: ({ figure }) => figure,
  format: (value) => `${significant(value)}%`,
});

/** By section id. Every other section has its own table, under its title. */
export const ranges: Record<string, Range | undefined> = {
  "one-row": {
    label: "An async `transform` of one row, from 64 → 8 to 1,536 → 256",
    value: ({ theirs }) => theirs?.seconds,
    format: formatSeconds,
  },
  dominant: ratios("Time of a `fit` with three columns 1e4 to 1e12 times the rest, over the time without"),
  serial: percentages("Share of a PCA `fit` that runs on one thread, at 12,000 × 3,072, k 512"),
  threads: ratios("Speed of a LogisticPCA iteration on two threads over one"),
  "logistic-rate": percentages("Share of the gemm rate that a LogisticPCA iteration reaches at k 2"),
  "bayes-iteration": ratios('Time of a `"bayes"` iteration over a `"tipping"` one, at k 8 to 32'),
  "linear-cost": ratios("Time for ten times the rows"),
  "sparse-growth": ratios("Time for ten times the sparse entries"),
  "flat-memory": ratios("Peak memory of a streamed `fit` for ten times the rows"),
};

/** Replaces the paragraph under a heading, provided that it is a table or list that starts with `mark`. */
function replaceUnder(page: string, title: string, mark: "|" | "-", text: string): string {
  const paragraphs = page.trimEnd().split("\n\n");
  const heading = paragraphs.indexOf(`### ${title}`);
  if (heading < 0 || !paragraphs[heading + 1]?.startsWith(mark))
    throw new Error(`The page has no figures under the heading "${title}".`);
  paragraphs[heading + 1] = text;
  return `${paragraphs.join("\n\n")}\n`;
}

function replaceLine(page: string, label: string, text: string): string {
  const lines = page.split("\n");
  const at = lines.findIndex((line) => line.startsWith(`| ${label} |`));
  if (at < 0) throw new Error(`The page has no table row "${label}".`);
  lines[at] = `| ${label} | ${text} |`;
  return lines.join("\n");
}

function formatRange({ value, format }: Range, rows: Row[]): string {
  const values = rows.flatMap((row) => value(row) ?? []);
  if (values.length === 0) return "Not measured";
  const ends = new Set([Math.min(...values), Math.max(...values)].map(format));
  const lacking = rows.length - values.length;
  return [...ends].join(" to ") + (lacking > 0 ? ` (${lacking} of ${rows.length} not measured)` : "");
}

function pageNote(section: Section, row: Row): string | undefined {
  if (row.failed || row.skipped) return formatVerdict(row);
  // On awkward data, the reader needs to see which peers were wrong. Elsewhere the best one, in bold, is enough.
  if (section.id === "awkward") return row.note;
  return row.note?.match(/\*\*(.+?)\*\*/)?.[1] ?? row.note;
}

function formatPageTable(section: Section): string {
  const rows = section.rows.map((row) => ({ ...row, note: pageNote(section, row) }));
  return formatTable(
    { ...section, rows, geometricMean: undefined },
    { leftOut: ["Name", "Target", "Verdict", "Product alone", "Of gemm"], runCounts: false },
  );
}

/** A Markdown page with each section's table, or its line, replaced. */
export function withFigures(page: string, sections: Section[]): string {
  return sections.reduce((text, section) => {
    const range = ranges[section.id];
    return range
      ? replaceLine(text, range.label, formatRange(range, section.rows))
      : replaceUnder(text, section.title, "|", formatPageTable(section));
  }, page);
}

/** The page with the date, machine and libraries of a whole run. */
export function withSetting(page: string, report: Report): string {
  return replaceUnder(page, "Setting", "-", formatSetting(report));
}

/** Throws unless the page has a place for everything that a run of these sections writes. */
export function checkHeadings(page: string, sections: Pick<Section, "id" | "title">[]): void {
  for (const { id, title } of sections) {
    const range = ranges[id];
    if (range) replaceLine(page, range.label, "");
    else replaceUnder(page, title, "|", "");
  }
  replaceUnder(page, "Setting", "-", "");
}
