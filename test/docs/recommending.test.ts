import { uniforms } from "../support/data";
import { runGuide } from "./support";

const GENRES = ["comedy", "drama", "horror", "western"];
const genreOf = (item) => item.split("-")[0];

test("the guide recommends unseen items of a user's own genre, and finds similar ones", () => {
  const draw = uniforms(1);
  const items = GENRES.flatMap((genre) => Array.from({ length: 30 }, (_, i) => `${genre}-${i}`));
  const clicks = Array.from({ length: 400 }, (_, i) => (i === 0 ? "ann" : `user${i}`)).flatMap((user, i) =>
    items
      .filter((item) => draw() < (genreOf(item) === GENRES[i % 4] ? 0.3 : 0.01))
      .map((item) => [user, item]),
  );
  const { forAnn, forNewcomer, similar } = runGuide(
    "recommending.md",
    { "clicks.csv": [["user", "item"], ...clicks].join("\n") },
    "console.log(JSON.stringify({ forAnn, forNewcomer, similar }));",
  );
  expect(forAnn.map(genreOf)).toEqual(Array(10).fill("comedy"));
  for (const item of forAnn) expect(clicks).not.toContainEqual(["ann", item]);
  expect(forNewcomer.map(genreOf)).toEqual(Array(10).fill("western"));
  expect(forNewcomer).not.toContain("western-3");
  expect(similar.map(genreOf)).toEqual(Array(10).fill("drama"));
  expect(similar).not.toContain("drama-1");
});
