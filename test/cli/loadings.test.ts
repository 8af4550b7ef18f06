import { readdirSync } from "node:fs";
import { parse } from "papaparse";
import { scratchFolder } from "../io/support";
import { commandLineIn, dataFile } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);
const linesOf = (text) =>
  parse(String(text), { header: true, dynamicTyping: true, skipEmptyLines: true }).data;

test("the wine's table is FactoMineR's, from a fit and from its model", () => {
  succeed(["fit", dataFile("wine"), "--scale", "-k", "3", "-o", "wine.model", "--loadings", "wine.csv"]);
  const text = String(bytesOf("wine.csv"));
  expect(text).toMatch(
    /^component,variable,loading,correlation,cos2,contribution,eigenvalue,share,cumulativeShare\n/,
  );
  const lines = linesOf(text);
  expect(lines).toHaveLength(3 * 13);
  const near = (value) => expect.closeTo(value, 9);
  expect(lines[2 * 13]).toEqual({
    component: "PC3",
    variable: "alcohol",
    loading: near(-0.249383272432 / Math.sqrt(1.44607196971)),
    correlation: near(-0.249383272432),
    cos2: near(0.0621920165689),
    contribution: near(0.0430075527854),
    eigenvalue: near(1.44607196971),
    share: near(0.111236305362),
    cumulativeShare: near(0.665299688932),
  });
  expect(succeed(["info", "wine.model", "--loadings", "-"])).toBe(text);
});

test("what a logistic model lacks is empty", () => {
  const lines = linesOf(
    succeed(["fit", dataFile("votes"), "--model", "logistic", "-k", "1", "--loadings", "-"]),
  );
  expect(lines[0]).toMatchObject({ correlation: null, cos2: null, eigenvalue: null });
  expect(lines.reduce((sum, { contribution }) => sum + contribution, 0)).toBeCloseTo(1, 12);
});

test("names stay text", () => {
  const table = save('=1+1,"a,""b""",flat\n1,2,7\n2,1,7\n4,5,7\n');
  const lines = linesOf(succeed(["fit", table, "-k", "1", "--loadings", "-"]));
  expect(lines.map(({ variable }) => variable)).toEqual(["'=1+1", 'a,"b"', "flat"]);
  expect(lines[2]).toMatchObject({ correlation: null, contribution: 0 });
});

test("a failed fit leaves the earlier file", () => {
  save("earlier", "kept.csv");
  expect(run(["fit", save("a,b\n1,2\n3,\n"), "--loadings", "kept.csv"]).status).toBe(1);
  expect(String(bytesOf("kept.csv"))).toBe("earlier");
  expect(readdirSync(folder).filter((name) => name.endsWith(".part"))).toEqual([]);
});

test.each([
  ["fit a.csv --loadings a.csv", /named twice/],
  ["fit a.csv --loadings a.xlsx", /\.csv or \.tsv/],
  ["info model --loadings model", /named twice/],
])("refuses %s", (line, reason) => {
  expect(run(line.split(" "))).toMatchObject({ status: 2, stderr: expect.stringMatching(reason) });
});

test("transform -k keeps a rotated model's first axes, or refuses", () => {
  const fit = ["fit", dataFile("wine"), "--scale", "-k", "4", "--rotation", "varimax", "-o", "turned.model"];
  const transform = ["transform", "turned.model", dataFile("wine")];
  succeed(fit);
  const firstTwo = linesOf(succeed(transform)).map(({ PC3, PC4, ...rest }) => rest);
  expect(linesOf(succeed([...transform, "-k", "2"]))).toEqual(firstTwo);
  const refusal = { status: 2, stderr: expect.stringContaining("Fit it again with -k 2") };
  expect(run([...transform, "-k", "2", "--codes", "int8"])).toMatchObject(refusal);
  succeed([...fit, "--normalize"]);
  expect(run([...transform, "-k", "2"])).toMatchObject(refusal);
});
