import {
  allRows,
  judgedField,
  type Measurement,
  type Report,
  type Row,
  type Section,
  type Target,
} from "./results";

export const significant = (value: number): string => String(Number(value.toPrecision(3)));

export const formatRatio = (ratio: number | undefined): string =>
  ratio === undefined ? "" : `${significant(ratio)}×`;

export function formatSeconds(seconds: number): string {
  if (seconds >= 1) return `${significant(seconds)} s`;
  return seconds >= 1e-3 ? `${significant(seconds * 1e3)} ms` : `${significant(seconds * 1e6)} µs`;
}

/** Keeps a message from another program on one line, and from being read as markup. */
export const plainText = (text: string): string =>
  text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>|]/g, "\\$&");

/** Leaves out the columns that are empty throughout. */
export function table(header: string[], rows: string[][]): string {
  const used = header.map((_, column) => rows.some((row) => row[column]));
  return [header, header.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.filter((_, column) => used[column]).join(" | ")} |`)
    .join("\n");
}

function formatTarget(target: Target | undefined): string {
  if (!target) return "";
  const [sign, limit] = "atLeast" in target ? ["≥", target.atLeast] : ["≤", target.atMost];
  return `${sign} ${significant(limit)}${target.unit ?? "×"}`;
}

export const formatFigure = ({ figure, target }: Row): string =>
  figure === undefined ? "" : `${significant(figure)}${target?.unit ?? "%"}`;

function formatMemory(side: Measurement | undefined): string {
  if (side?.peakBytes === undefined || side.loadedBytes === undefined) return "–";
  return `${Math.round(side.peakBytes / 1e6)} (+${Math.round((side.peakBytes - side.loadedBytes) / 1e6)})`;
}

function formatTime(side: Measurement | undefined, runCount: boolean): string {
  if (!side) return "";
  return formatSeconds(side.seconds) + (runCount ? ` (${side.samples.length})` : "");
}

export function formatVerdict(row: Pick<Row, "verdict" | "failed" | "skipped">): string {
  if (row.failed) return `**failed**: ${plainText(row.failed)}`;
  if (row.skipped) return `skipped: ${plainText(row.skipped)}`;
  return row.verdict === "missed" ? "**missed**" : (row.verdict ?? "");
}

type Column = [heading: string, format: (row: Row) => string];

function namedColumns(
  rows: Row[],
  field: "scores" | "otherSeconds",
  format: (value: number) => string,
): Column[] {
  const headings = new Set(rows.flatMap((row) => Object.keys(row[field] ?? {})));
  return [...headings].map((heading) => [
    heading,
    (row) => (row[field]?.[heading] === undefined ? "" : format(row[field][heading])),
  ]);
}

interface TableOptions {
  /** The headings of columns to omit. */
  leftOut?: string[];
  /** Whether each time is followed by its number of runs. */
  runCounts?: boolean;
}

export function formatTable(
  { sides, rows, geometricMean }: Section,
  { leftOut = [], runCounts = true }: TableOptions = {},
): string {
  const mean: Row[] = geometricMean ? [{ id: "", work: "Geometric mean", ...geometricMean }] : [];
  const allColumns: Column[] = [
    ["Name", ({ id }) => id && `\`${id}\``],
    ["Work", ({ work }) => work],
    ...namedColumns(rows, "scores", (score) => score.toPrecision(4)),
    ...namedColumns(rows, "otherSeconds", formatSeconds),
    [sides[0], ({ ours }) => formatTime(ours, runCounts)],
    [sides[1], ({ theirs }) => formatTime(theirs, runCounts)],
    ["Ratio", ({ ratio }) => formatRatio(ratio)],
    ["Figure", formatFigure],
    ["Target", ({ target }) => formatTarget(target)],
    ["Verdict", formatVerdict],
    [
      "Peak MB",
      ({ ours, theirs }) => (ours?.peakBytes ? `${formatMemory(ours)} / ${formatMemory(theirs)}` : ""),
    ],
    ["Of gemm", ({ gemmShare }) => (gemmShare === undefined ? "" : `${Math.round(100 * gemmShare)}%`)],
    ["Error", ({ error }) => error?.toExponential(0) ?? ""],
    ["Note", ({ note }) => note ?? ""],
  ];
  const columns = allColumns.filter(([heading]) => !leftOut.includes(heading));
  const cells = [...rows, ...mean].map((row) => columns.map(([, format]) => format(row)));
  return table(
    columns.map(([heading]) => heading),
    cells,
  );
}

/** A line for each target of a section's rows. The mean goes with the first. */
function summaryLines({ title, rows, geometricMean: mean }: Section): string[][] {
  const targets = [...new Set(rows.map(({ target }) => formatTarget(target)))];
  return targets.map((rowTarget, at) => {
    const group = rows.filter(({ target }) => formatTarget(target) === rowTarget);
    const ownMean = at === 0 ? mean : undefined;
    const scale = group[0].target ?? ownMean?.target;
    const field = judgedField(scale);
    const format = (value: number | undefined) =>
      value === undefined ? "" : `${significant(value)}${scale?.unit ?? "×"}`;
    const values = group.flatMap((row) => row[field] ?? []).sort((a, b) => a - b);
    const count = (verdict: Row["verdict"]) => group.filter((row) => row.verdict === verdict).length;
    const lacking = group.filter((row) => row.failed || row.skipped || (scale && row[field] === undefined));
    const faults = [
      ownMean?.verdict === "missed" && "mean missed",
      count("missed") > 0 && `${count("missed")} of ${group.length} missed`,
      lacking.length > 0 && `${lacking.length} of ${group.length} not measured`,
    ].filter(Boolean);
    return [
      title,
      format(ownMean?.[field]),
      formatTarget(ownMean?.target),
      [...new Set([values[0], values.at(-1)].map(format))].join(" to "),
      rowTarget,
      faults.length > 0 ? `**${faults.join(", ")}**` : scale ? "met" : "",
    ];
  });
}

function formatSummary({ sections }: Report): string {
  return table(
    ["Work", "Geometric mean", "Its target", "Rows", "Their target", "Verdict"],
    sections.flatMap(summaryLines),
  );
}

export function formatSetting({ date, hardware, libraries, gemmRates, threads, device }: Report): string {
  const { cpu, cores, memoryBytes, system, cards } = hardware;
  const list = (facts: object): string =>
    Object.entries(facts)
      .map((fact) => fact.join(" "))
      .join("; ");
  return [
    `Date: ${date.slice(0, 10)}`,
    `Machine: ${cpu}, ${cores} cores, ${Math.round(memoryBytes / 2 ** 30)} GiB, ${system}`,
    ...cards.map((card) => `Card: ${card}`),
    `Device: ${device}, with ${threads} CPU ${threads === 1 ? "thread" : "threads"} on each side`,
    ...Object.entries(libraries).map(([library, facts]) => `${library}: ${list(facts)}`),
    ...Object.entries(gemmRates).map(
      ([precision, rate]) => `gemm, ${precision}: ${significant(rate / 1e9)} GFLOP/s`,
    ),
  ]
    .map((line) => `- ${plainText(line)}`)
    .join("\n");
}

export function formatTally(report: Report): string {
  if (report.quick) return "**Quick run** at small sizes: these figures say nothing about the targets.";
  const judged = [
    ...allRows(report),
    ...report.sections.map(({ id, geometricMean }) => ({ id: `${id} (geometric mean)`, ...geometricMean })),
  ].filter(({ target }) => target);
  const named = (verdict: Row["verdict"]) =>
    judged.filter((row) => row.verdict === verdict).map(({ id }) => id);
  return [
    `Targets met: ${named("met").length} of ${judged.length}.`,
    ...(named("missed").length > 0 ? [`Missed: ${named("missed").join(", ")}.`] : []),
    ...(named(undefined).length > 0 ? [`Not measured: ${named(undefined).join(", ")}.`] : []),
  ].join(" ");
}

const legend = `Times are medians, with the number of runs in brackets. Peak MB is each side's whole process, with
what it added to the loaded data in brackets. "Of gemm" counts n·d·(d + 1) flops for PCA and 3·n·d·(k + 1)(k + 2)
for an iteration of LogisticPCA. Error is relative, from the check that the answers agree.`;

export function formatReport(report: Report): string {
  return [
    formatTally(report),
    ...(report.quick ? [] : [formatSummary(report)]),
    ...report.sections.map((section) => `### ${section.title}\n\n${formatTable(section)}`),
    "### Setting",
    formatSetting(report),
    legend,
  ].join("\n\n");
}
