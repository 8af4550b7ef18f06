import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fixture, scratchFolder } from "../io/support";
import { commandLineIn, PROGRAM } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed, bytesOf } = commandLineIn(folder);
const TABLE = `x,y\n${"1,2\n3,5\n4,4\n".repeat(100_000)}`;
const drafts = () => readdirSync(folder).filter((name) => name.endsWith(".part"));
const start = (args) => spawn(process.execPath, [PROGRAM, ...args], { cwd: folder });

/** Runs the command line after a script that changes its surroundings. */
function runAfter(script, args) {
  const options = { cwd: folder, encoding: "utf8" } as const;
  return spawnSync(process.execPath, ["--require", save(script, "before.cjs"), PROGRAM, ...args], options);
}

beforeAll(() => {
  succeed(["fit", save(TABLE), "-k", "1", "-o", "model"]);
});

test.each([
  ["SIGINT", 130, ["transform", "model", "-", "-o", "earlier"]],
  ["SIGTERM", 143, ["fit", "-", "-o", "earlier", "--report", "report.html"]],
])("%s leaves no half-written file, and keeps the earlier one", async (signal, status, args) => {
  save("precious", "earlier");
  const child = start(args);
  const exit = once(child, "exit");
  await new Promise((resolve) => child.stdin.write(TABLE, resolve));
  while (drafts().length === 0 && child.exitCode === null) await setTimeout(10);
  child.kill(signal as NodeJS.Signals);
  expect(await exit).toEqual([status, null]);
  expect(readdirSync(folder).sort()).toEqual(["earlier", "model", "table.csv"]);
  expect(bytesOf("earlier").toString()).toBe("precious");
});

test("a bad last line leaves no half-written file", () => {
  save("precious", "earlier");
  expect(run(["transform", "model", "-", "-o", "earlier"], `${TABLE}1,oops\n`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("line 300002"),
  });
  expect(drafts()).toEqual([]);
  expect(bytesOf("earlier").toString()).toBe("precious");
});

test("a reader that stops early is no error", async () => {
  const child = start(["transform", "model", "table.csv"]);
  const complaints = child.stderr.toArray();
  child.stdout.once("data", () => child.stdout.destroy());
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(await complaints).toEqual([]);
});

test("a terminal gets a progress bar and a summary", () => {
  const { stderr } = runAfter("Object.assign(process.stderr, { isTTY: true, columns: 80 });", [
    "fit",
    "table.csv",
    "-o",
    "model",
  ]);
  expect(stderr).toMatch(/░.* rows.*PCA of 300,000 rows.*Wrote model/s);
});

test("without the optional Arrow package, the message says how to install it", () => {
  const hide = `export function resolve(name, context, next) {
    return next(name === "@uwdata/flechette" ? "not-installed" : name, context);
  }`;
  const script = `require("node:module").register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hide)}`)});`;
  expect(runAfter(script, ["fit", fixture("indexed.feather"), "--json"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("npm install @uwdata/flechette"),
  });
  expect(runAfter(script, ["fit", fixture("indexed.parquet"), "--report", "report.html"]).status).toBe(0);
});

test("the main entry point loads no reader, report or command line", () => {
  const script = `require(${JSON.stringify(join(PROGRAM, "..", "..", ".."))}); Object.keys(require.cache).join("\\n")`;
  const { stdout } = spawnSync(process.execPath, ["-p", script], { encoding: "utf8" });
  expect(stdout).toMatch(/dist.index\.js/);
  expect(stdout).not.toMatch(/dist.tools.|papaparse|commander/);
});
