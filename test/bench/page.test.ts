import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cpuPlans } from "../../bench/cases/cpu";
import { checkHeadings, ranges, withFigures, withSetting } from "../../bench/harness/page";
import type { Row } from "../../bench/harness/results";
import { projectRoot } from "../../scripts/toolchain/run";
import { report, section } from "./reports";

const page = (table: string) => `### Other\n\n| kept |\n\n### Fitting\n\n${table}\n\nText.\n`;

test("a page gets the new table, without targets or verdicts, and keeps the rest", () => {
  const row: Partial<Row> = {
    ours: { seconds: 1, samples: [1] },
    ratio: 2,
    target: { atLeast: 3 },
    verdict: "missed",
    note: "**Faiss** (error 9e-7); oneDAL 3 s",
  };
  const sections = [section([row], { geometricMean: { ratio: 2 } })];
  expect(withFigures(page("| old |"), sections)).toBe(
    page("| Work | pca-native | Ratio | Note |\n| --- | --- | --- | --- |\n| job 0 | 1 s | 2× | Faiss |"),
  );
  expect(() => withFigures(page("No table."), sections)).toThrow('heading "Fitting"');
});

test("a row that failed or was skipped says so", () => {
  const text = withFigures(page("| old |"), [section([{ failed: "wrong" }, { skipped: "no R" }])]);
  expect(text).toContain("| job 0 | **failed**: wrong |\n| job 1 | skipped: no R |");
});

test("a minor section becomes the range of its rows", () => {
  const line = (text: string) => `| kept | 1× |\n| Time for ten times the rows | ${text} |\n`;
  const rewrite = (rows: Partial<Row>[], text = line("old")) =>
    withFigures(text, [section(rows, { id: "linear-cost" })]);
  expect(rewrite([{ ratio: 11 }, { ratio: 9 }, { ratio: 10 }])).toBe(line("9× to 11×"));
  expect(rewrite([{ ratio: 9 }, { failed: "wrong" }])).toBe(line("9× (1 of 2 not measured)"));
  expect(rewrite([{ failed: "wrong" }])).toBe(line("Not measured"));
  expect(() => rewrite([{ ratio: 9 }], "Text.\n")).toThrow("no table row");
});

test("the setting names the machine", () => {
  const text = withSetting("### Setting\n\n- old\n", report([]));
  expect(text).toContain("- Machine: A CPU, 4 cores");
  expect(text).not.toMatch(/\bold\b/);
});

test("docs/performance.md has a place for each section", () => {
  const text = readFileSync(join(projectRoot, "docs", "performance.md"), "utf8");
  const plans = cpuPlans(false);
  checkHeadings(text, plans);
  expect(plans.map(({ id }) => id)).toEqual(expect.arrayContaining(Object.keys(ranges)));
});
