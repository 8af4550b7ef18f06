// What macOS and Windows do differently, with stand-ins for their answers.
import fs from "node:fs";
import files from "node:fs/promises";
import os from "node:os";
import { join } from "node:path";
import { replaceFile } from "../../lib/model-file/replace-file";
import { freeMemory } from "../../lib/native/resources";
import { checkDistinct } from "../../lib/tools/cli/output";
import { scratchFolder } from "../io/support";

const { folder, save } = scratchFolder();
const { platform } = process;
const runOn = (value) => Object.defineProperty(process, "platform", { value });
const failure = (code) => Object.assign(new Error(code), { code });

afterEach(() => {
  runOn(platform);
  jest.restoreAllMocks();
  jest.dontMock("node:path");
});

test.each([
  ["darwin", true],
  ["win32", true],
  ["linux", false],
])("with few free pages on %s, a job of 4 GB has room: %s", (system, hasRoom) => {
  runOn(system);
  jest.spyOn(os, "freemem").mockReturnValue(60e6);
  jest.spyOn(os, "totalmem").mockReturnValue(16e9);
  const free = freeMemory({ afresh: true });
  expect(free > 4e9).toBe(hasRoom);
  expect(free).toBeLessThan(16e9);
});

describe("replacing a file on Windows", () => {
  const replace = (path) => replaceFile(path, (write) => write(Buffer.from("new"), 0));
  beforeEach(() => runOn("win32"));

  test("opens no folder, and waits for a reader to let go", async () => {
    const path = save("old", "held.model");
    const open = jest.spyOn(files, "open");
    jest
      .spyOn(files, "rename")
      .mockRejectedValueOnce(failure("EPERM"))
      .mockRejectedValueOnce(failure("EBUSY"));
    await replace(path);
    expect(open).toHaveBeenCalledTimes(1);
    expect(fs.readFileSync(path, "utf8")).toBe("new");
  });

  test("keeps the old file, and no draft, if the reader never does", async () => {
    const path = save("old", "held.model");
    jest.spyOn(files, "rename").mockRejectedValue(failure("EPERM"));
    await expect(replace(path)).rejects.toMatchObject({ code: "EPERM" });
    expect(fs.readFileSync(path, "utf8")).toBe("old");
    expect(fs.readdirSync(folder).filter((name) => name.endsWith(".tmp"))).toEqual([]);
  });
});

describe("telling outputs apart", () => {
  test.each([
    ["beyond 2⁵³", [2n ** 60n, 2n ** 60n + 1n]],
    ["all 0", [0n, 0n]],
  ])("where the files' numbers are %s", (_, numbers) => {
    const paths = [save("", "a.csv"), save("", "b.csv")];
    jest.spyOn(fs, "statSync").mockImplementation((path, options) => {
      const ino = numbers[paths.indexOf(path as string)];
      return { dev: 1n, ino: options?.bigint ? ino : Number(ino), isFile: () => true } as never;
    });
    checkDistinct([paths[0]], [paths[1]]);
    expect(() => checkDistinct([paths[0]], [paths[0]])).toThrow("named twice");
  });

  test("where names ignore case", () => {
    const check = () => checkDistinct([], [join(folder, "new.csv"), join(folder, "NEW.csv")]);
    runOn("linux");
    check();
    runOn("darwin");
    expect(check).toThrow("named twice");
  });
});

test.each(["D:\\secret.csv", "..\\secret.csv", "\\\\?\\D:\\secret.csv"])(
  "on Windows, %s lies outside a worker's root",
  async (shard) => {
    jest.resetModules();
    jest.doMock("node:path", () => jest.requireActual("node:path").win32);
    const realpath = jest.spyOn(files, "realpath").mockImplementation(async (path) => path as string);
    await expect(require("../../lib/tools/bullmq/root").fileUnder("C:\\data", shard)).rejects.toThrow(
      "lies outside",
    );
    expect(realpath.mock.calls).toEqual([["C:\\data"]]);
  },
);
