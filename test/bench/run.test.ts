import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { allRows } from "../../bench/harness/results";
import { projectRoot } from "../../scripts/toolchain/run";

test("the benchmark times a peer that is there, and skips one that is not", () => {
  const directory = mkdtempSync(join(tmpdir(), "bench-"));
  const json = join(directory, "report.json");
  const flags = [
    "--quick",
    "--only",
    "^(ml-pca|noise)/",
    "--python",
    join(directory, "python"),
    "--json",
    json,
  ];
  const printed = execFileSync(process.execPath, ["--import", "tsx", "bench/run.ts", ...flags], {
    cwd: projectRoot,
    encoding: "utf8",
    stdio: "pipe",
  });
  const [withoutPeer, withPeer] = allRows(JSON.parse(readFileSync(json, "utf8")));
  rmSync(directory, { recursive: true });

  expect(withoutPeer.skipped).toMatch(/^scikit-learn is missing: .*ENOENT/);
  expect(withoutPeer.ours?.seconds).toBeGreaterThan(0);
  expect(withoutPeer.ratio).toBeUndefined();
  expect(withPeer.ratio).toBe(withPeer.theirs.seconds / withPeer.ours.seconds);
  expect(withPeer.error).toBeLessThan(1e-9);
  expect(printed).toMatch(/pca-native: .*kernel \w+/);
});
