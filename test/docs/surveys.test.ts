import { readFileSync } from "node:fs";
import { dataFile } from "../cli/support";
import { runGuide } from "./support";

test("the guide maps the penguins, names the axes, and guesses a sex that was hidden", () => {
  const lines = readFileSync(dataFile("penguins"), "utf8").trimEnd().split("\n");
  const hidden = [...lines.keys()].filter((at) => at % 8 === 1 && /male"/.test(lines[at]));
  const gappy = lines.map((line, at) => (hidden.includes(at) ? line.replace(/"(fe)?male"/, "") : line));
  const { map, axes, chanceOfFemale } = runGuide(
    "surveys.md",
    { "survey.csv": gappy.join("\n") },
    "console.log(JSON.stringify({ map, axes, chanceOfFemale }));",
  );
  expect([map.length, map[0].length]).toEqual([344, 3]);
  expect(axes[0]).toEqual(expect.arrayContaining(["species=Gentoo", "flipper_length_mm", "body_mass_g"]));
  expect(axes.filter((names) => names.includes("sex=male") && names.includes("sex=female"))).toHaveLength(1);
  const right = hidden.filter((at) => chanceOfFemale[at - 1] > 0.5 === lines[at].includes("female"));
  expect(right.length / hidden.length).toBeGreaterThan(0.8);
});
