import { readFileSync } from "node:fs";
import { commandLineIn, dataFile } from "../cli/support";
import { scratchFolder } from "../io/support";
import { expectClose } from "../support/assertions";
import { useCluster } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const { succeed } = commandLineIn(folder);

test("shards that each lack some levels give the models of a local fit", async () => {
  const [header, ...lines] = readFileSync(dataFile("penguins"), "utf8").trimEnd().split("\n");
  const shards = ["a.csv", "b.csv", "c.csv"];
  for (const [index, name] of shards.entries())
    save([header, ...lines.slice(120 * index, 120 * (index + 1))].join("\n"), name);
  await cluster.commandWorker(folder);
  for (const [flags, tolerance] of [
    [["--on-missing", "drop"], 1e-9],
    [["--model", "probabilistic"], 0.01],
  ] as const) {
    const args = [
      "fit",
      ...shards,
      "--all-categories",
      "--label",
      "year",
      "--scale",
      "-k",
      "2",
      ...flags,
      "--json",
    ];
    const [near, far] = [args, [...args, "--redis", cluster.url]].map((each) => JSON.parse(succeed(each)));
    expect(far.categories.species).toEqual(["Adelie", "Chinstrap", "Gentoo"]);
    expect(far.featureNames).toEqual(near.featureNames);
    expectClose(far.scale, near.scale, 1e-9);
    expectClose(far.explainedVariance, near.explainedVariance, tolerance);
  }
});
