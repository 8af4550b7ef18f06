// Long tables, with one line for each cell.
import { npyHeader } from "../../lib/tools/cli/writers";
import { readTable } from "../../lib/tools/io";
import { expectError } from "../support/assertions";
import { contentsOf, fixture, germanExcel, scratchFolder } from "./support";

const { save } = scratchFolder();
const triplets = ["user", "item", "rating"];
const BODY = "bob,Up 2,4.5,9\nann,10,1,8\nbob,9,0,7\n007,10,2,6\n";
const RATINGS = `user,item,rating,time\n${BODY}`;
const EXPECTED = {
  columns: ["9", "10", "Up 2"],
  rows: [
    [0, NaN, 4.5],
    [NaN, 1, NaN],
    [NaN, 2, NaN],
  ],
};
const USERS = ["bob", "ann", "007"];
const JSON_LINES = BODY.trim()
  .split("\n")
  .map((line) => line.split(","))
  .map(([user, item, rating]) =>
    JSON.stringify({ rating: Number(rating), item: Number(item) || item, user }),
  );

test.each([
  ["CSV", RATINGS, { triplets }, "user"],
  ["German Excel", germanExcel(RATINGS), { triplets }, "user"],
  ["a title above", `Ratings, as of May\n\n${RATINGS}`, { triplets }, "user"],
  ["names in another case", RATINGS, { triplets: ["User", "ITEM", "Rating"] }, "user"],
  ["positions", RATINGS, { triplets: [1, "2", 3] }, "user"],
  ["no header", BODY.replaceAll(",", "\t"), { triplets: [1, 2, 3] }, "column_1"],
  ["double colons, given", RATINGS.replaceAll(",", "::"), { triplets, delimiter: "::" }, "user"],
  ["JSON Lines", JSON_LINES.join("\n"), { triplets }, "user"],
])("%s", async (_, text, options, label) => {
  const table = await contentsOf(save(text, "ratings"), { ...options, absent: "missing" });
  expect(table).toMatchObject({ ...EXPECTED, labels: { [label]: USERS } });
});

test("double colons are detected, but not inside ids", async () => {
  const options = { triplets: [1, 2, 3] };
  const movies = await contentsOf(
    save("1::1193::5::978300760\n2::661::3::978302109\n", "ratings.dat"),
    options,
  );
  expect([movies.columns, ...movies.rows]).toEqual([
    ["661", "1193"],
    [0, 5],
    [3, 0],
  ]);
  const scoped = await contentsOf(save("1,std::map,5\n2,std::set,3\n"), options);
  expect(scoped.columns).toEqual(["std::map", "std::set"]);
});

test("a .npy file of triplets", async () => {
  const data = Buffer.from(Float64Array.of(7, 20, 0.5, 3, 4, 2).buffer);
  const path = save(Buffer.concat([npyHeader("<f8", 2, 3), data]), "long.npy");
  expect(await contentsOf(path, { triplets: [1, 2, 3] })).toMatchObject({
    columns: ["4", "20"],
    labels: { column_1: ["7", "3"] },
    rows: [
      [0, 0.5],
      [2, 0],
    ],
  });
});

test.each(["table.parquet", "table.feather"])(
  "%s as a long table has a 1 for each of its lines",
  async (name) => {
    const dense = await readTable(fixture(name), { onNotice() {} });
    const long = await readTable(fixture(name), { triplets: [1, 2], onNotice() {} });
    expect(long.data.reduce((sum, count) => sum + count)).toBe(dense.rows);
  },
);

test("without a value each line counts 1, and repeats add up", async () => {
  const path = save("user,item\nann,tea\nbob,jam\nann,tea\n");
  const { rows, columns, notices } = await contentsOf(path, { triplets: ["user", "item"] });
  expect({ rows: rows.join(";"), columns }).toEqual({ rows: "0,2;1,0", columns: ["jam", "tea"] });
  expect(notices).toMatch(/^[^\n]*added up.*row "ann", column "tea"\.$/);
  expect((await contentsOf(path, { triplets: [1, 2] })).notices).toMatch(
    /took "user", "item" for the header/,
  );
  expect((await contentsOf(path, { triplets: [1, 2], header: false })).labels.column_1).toEqual([
    "user",
    "ann",
    "bob",
  ]);
});

test("an id is the same however it is encoded, and ids that only look alike are reported", async () => {
  const path = save("user,item,rating\nZo\u00eb B,12,1\nZoe\u0308\u00a0B,12.0,2\nann,7,4\nANN,7,8\n");
  const { rows, columns, labels, notices } = await contentsOf(path, { triplets });
  expect([rows.join(";"), columns, labels.user]).toEqual([
    "0,3;4,0;8,0",
    ["7", "12"],
    ["Zo\u00eb B", "ann", "ANN"],
  ]);
  expect(notices).toMatch(/"user" has ids that look alike.*"ann" and "ANN"/);
});

test("columns lines the items up, and those it leaves out are reported", async () => {
  const { rows, notices } = await contentsOf(save(RATINGS), { triplets, columns: ["Up 2", "new", "9"] });
  expect(rows.join(";")).toBe("4.5,0,0;0,0,0;0,0,0");
  expect(notices).toMatch(/left out 2 of 4 entries.*"10"/);
});

test("another column can label the rows, and an empty value is a missing cell", async () => {
  const path = save("user,item,rating,town\nann,a,1,Oslo\nbob,a,,Rome\nann,b,2,Oslo\n");
  expect(await contentsOf(path, { triplets, labels: ["town"] })).toMatchObject({
    labels: { user: ["ann", "bob"], town: ["Oslo", "Rome"] },
    rows: [
      [1, 2],
      [NaN, 0],
    ],
  });
});

test.each([
  [`${RATINGS}bob,9,3,1\n`, { absent: "missing" }, /row "bob", column "9": the cell has two entries/],
  [`${RATINGS}Total,,7.5,\n`, {}, /line 6, column 2 \("item"\): the id is missing.*skipLines/],
  [`${RATINGS}ann,9,good,1\n`, {}, /line 6, column 3 \("rating"\): found "good"/],
  [RATINGS + RATINGS, { triplets: ["user", "item"] }, /line 6.*the header is repeated/],
  [RATINGS, { labels: ["time"] }, /line 4, column 4 \("time"\): found "7", but "bob" had "9"/],
  [RATINGS, { triplets: ["user", "film"] }, /no column is named "film". It has "user", "item"/],
  [RATINGS, { triplets: [1, 5] }, /no column is named "5"/],
])("refusal %#", (text, options, mention) =>
  expectError(() => readTable(save(text), { triplets, ...options }), "ERR_INVALID_INPUT", {
    mentions: [mention],
  }),
);

test.each([
  { triplets: ["user"] },
  { triplets: [0, 1, 2] },
  { triplets: "user,item" },
  { triplets: ["user", 1] },
  { absent: "nan" },
  { firstIndex: 2 },
])("%j is a wrong option", (options) =>
  expectError(() => readTable(save(RATINGS), options), "ERR_INVALID_OPTION", {
    mentions: Object.keys(options),
  }),
);
