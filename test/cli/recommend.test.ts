import { join } from "node:path";
import { load, toRows } from "../../lib";
import { readTable } from "../../lib/tools/io";
import { scratchFolder } from "../io/support";
import { expectClose } from "../support/assertions";
import { binaryData } from "../support/data";
import { commandLineIn } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed } = commandLineIn(folder);
const rows = toRows(binaryData(80, 12, 1));
const pairs = rows.flatMap((row, i) => row.flatMap((cell, j) => (cell ? [`u${i},film${j}`] : [])));
save(["user,item", ...pairs].join("\n"), "clicks.csv");
save([rows[0].map((_, j) => `film${j}`), ...rows].join("\n"), "wide.csv");
const TRIPLETS = ["--triplets", "user,item"];
const linesOf = (csv) =>
  csv
    .trimEnd()
    .split("\n")
    .map((line) => line.split(","));

beforeAll(() => succeed(["fit", "clicks.csv", ...TRIPLETS, "--model", "logistic", "-o", "clicks.model"]));

test("recommend writes each row's id, column, rank and value, as the library finds them", async () => {
  const [header, ...lines] = linesOf(
    succeed(["recommend", "clicks.model", "clicks.csv", ...TRIPLETS, "-n", "3"]),
  );
  expect(header).toEqual(["user", "column", "rank", "value"]);
  const model = await load(join(folder, "clicks.model"));
  const table = await readTable(join(folder, "clicks.csv"), { triplets: ["user", "item"] });
  const { indices, values } = await model.recommend(table, { n: 3 });
  const places = [...indices.data.keys()].filter((at) => indices.data[at] >= 0);
  expect(lines.map((line) => line.slice(0, 3))).toEqual(
    places.map((at) => [
      table.labels.user[Math.floor(at / 3)],
      model.featureNames[indices.data[at]],
      `${(at % 3) + 1}`,
    ]),
  );
  expectClose(
    lines.map((line) => Number(line[3])),
    places.map((at) => values.data[at]),
    1e-9,
  );
});

test("rows without a label are numbered, and a bad -n is refused", () => {
  const [header, first] = linesOf(succeed(["recommend", "clicks.model", "wide.csv"]));
  expect([header[0], first[0]]).toEqual(["row", "1"]);
  expect(run(["recommend", "clicks.model", "wide.csv", "-n", "0"])).toMatchObject({ status: 2, stdout: "" });
});
