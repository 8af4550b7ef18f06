import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, release, totalmem, type } from "node:os";
import { dirname } from "node:path";
import type { Case, Plan } from "../cases/case";
import { cpuPlans } from "../cases/cpu";
import { cudaPlans } from "../cases/cuda";
import { loadPackage } from "../locations";
import { formatFigure, formatRatio, formatReport, formatSeconds, formatVerdict } from "./markdown";
import { parseOptions, usage } from "./options";
import { checkHeadings, withFigures, withSetting } from "./page";
import {
  allRows,
  geometricMean,
  judge,
  judgedField,
  type Outcome,
  type Report,
  type Row,
  type Section,
} from "./results";
import { Session } from "./session";

async function measureRow(session: Session, { id, work, target, measure }: Case): Promise<Row> {
  const outcome = await measure(session).catch((error: Error): Outcome => ({ failed: error.message }));
  await session.endRow(outcome.failed !== undefined);
  const verdict = session.options.quick ? undefined : judge(outcome, target);
  const row = { id, work, target, verdict, ...outcome };
  const progress = [
    id,
    row.ours && formatSeconds(row.ours.seconds),
    formatRatio(row.ratio),
    formatFigure(row),
    formatVerdict(row),
  ];
  console.error(progress.filter(Boolean).join("  "));
  return row;
}

/** Fills in the report, and saves it after every row, so that a run that is cut short keeps its figures. */
export async function measurePlans(session: Session, plans: Plan[], report: Report): Promise<void> {
  const { only, all, quick, json } = session.options;
  const save = () => writeFileSync(json, `${JSON.stringify(report, null, 2)}\n`);
  mkdirSync(dirname(json), { recursive: true });
  for (const { cases, meanTarget: target, hasMean, onRequest, ...heading } of plans) {
    if (onRequest && !only && !all) continue;
    const section: Section = { ...heading, rows: [] };
    for (const chosen of cases.filter(({ id }) => only?.test(id) ?? true)) {
      if (section.rows.length === 0) report.sections.push(section);
      section.rows.push(await measureRow(session, chosen));
      save();
    }
    if ((target || hasMean) && section.rows.length === cases.length) {
      const field = judgedField(target);
      const mean = { [field]: geometricMean(section.rows, field) };
      section.geometricMean = { ...mean, target, verdict: quick ? undefined : judge(mean, target) };
    }
  }
  report.finished = true;
  save();
}

export async function runBenchmark(args: string[]): Promise<void> {
  const options = parseOptions(args);
  const { only, quick, device, page } = options;
  if (options.help) return console.log(usage);

  const plans = device === "cuda" ? cudaPlans(quick) : cpuPlans(quick);
  const ids = plans.flatMap(({ cases }) => cases.map(({ id }) => id));
  if (only && !ids.some((id) => only.test(id)))
    throw new Error(`No row matches ${only}. There are:\n${ids.join("\n")}`);

  // A missing heading should not wait for the end of the run.
  if (page) checkHeadings(readFileSync(page, "utf8"), plans);

  const { cpu, cuda } = loadPackage().devices();
  if (device === "cuda" && !cuda.available) throw new Error(`No GPU to measure. ${cuda.reason}`);

  const session = new Session(options, options.threads ?? cpu.threads);
  const report: Report = {
    date: new Date().toISOString(),
    quick,
    device,
    threads: session.threads,
    finished: false,
    hardware: {
      cpu: cpus()[0].model,
      cores: cpus().length,
      memoryBytes: totalmem(),
      system: `${type()} ${release()} ${process.arch}`,
      cards: device === "cuda" ? cuda.cards.map(({ name }) => name) : [],
    },
    libraries: session.descriptions,
    gemmRates: session.gemmRates,
    sections: [],
  };
  // The data files come to gigabytes, so an interrupted run removes them too.
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => {
      void session.close();
      process.kill(process.pid, signal);
    });
  }
  try {
    const absence = await session.absence("pca-native");
    if (absence) throw new Error(absence);
    await measurePlans(session, plans, report);
  } finally {
    await session.close();
  }

  console.log(formatReport(report));
  console.error(`\nWrote ${options.json}`);
  if (page) {
    const whole = report.sections.filter(({ id, rows }) =>
      plans.some((plan) => plan.id === id && plan.cases.length === rows.length),
    );
    const text = withFigures(readFileSync(page, "utf8"), whole);
    writeFileSync(page, only ? text : withSetting(text, report));
    console.error(`Rewrote ${whole.length} of the ${plans.length} sections in ${page}`);
  }
  const failures = allRows(report).filter(({ failed }) => failed);
  if (failures.length > 0) throw new Error(`Failed: ${failures.map(({ id }) => id).join(", ")}`);
}
