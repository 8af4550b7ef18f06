// Files and folders that follow one program's conventions.
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { commandLineIn, dataFile, PROGRAM } from "../cli/support";
import { expectError } from "../support/assertions";
import { contentsOf, scratchFolder } from "./support";

const { folder, save } = scratchFolder();
const { run, succeed } = commandLineIn(folder);

test("a Hugging Face folder is the files that it lists, in that order", async () => {
  mkdirSync(join(folder, "saved"));
  for (const [index, name] of ["a", "b", "cache"].entries()) save(`x,y\n${index}.5,7.5`, `saved/${name}.csv`);
  save("{}", "saved/dataset_info.json");
  const listing = (...names) =>
    save(JSON.stringify({ _data_files: names.map((filename) => ({ filename })) }), "saved/state.json");
  listing("b.csv", "a.csv");
  expect((await contentsOf(join(folder, "saved"))).rows).toEqual([
    [1.5, 7.5],
    [0.5, 7.5],
  ]);
  listing("../table.csv");
  await expectError(() => contentsOf(join(folder, "saved")), "ERR_INVALID_INPUT", {
    mentions: ["not there"],
  });
});

test("a 10x folder has a row for each cell", async () => {
  mkdirSync(join(folder, "cells"));
  const banner = "%%MatrixMarket matrix coordinate integer general\n%metadata_json: {}";
  const matrix = save(gzipSync(`${banner}\n2 3 3\n1 1 5\n2 1 1\n2 3 4\n`), "cells/matrix.mtx.gz");
  save("AA-1\nAC-1\nAG-1\n", "cells/barcodes.tsv");
  save("E1\tCD4\tGene Expression\nE2\tCD8\tGene Expression\n", "cells/features.tsv");
  const rows = [
    [5, 1],
    [0, 0],
    [0, 4],
  ];
  expect(await contentsOf(join(folder, "cells"))).toEqual({
    rows,
    columns: ["CD4", "CD8"],
    labels: { barcode: ["AA-1", "AC-1", "AG-1"] },
    notices: "",
  });
  expect((await contentsOf(matrix)).notices).toMatch(/transpose/);
  expect((await contentsOf(matrix, { transpose: true })).rows).toEqual(rows);
  save("AA-1\n", "cells/barcodes.tsv");
  await expectError(() => contentsOf(join(folder, "cells")), "ERR_INVALID_INPUT", {
    mentions: ["1 barcodes"],
  });
});

test("a transposed table is named by the file's margins, and matched to a model by them", async () => {
  const path = save("gene,s1,s2,s3\ng1,1,2,4\ng2,5,3,9\n", "genes.csv");
  expect(await contentsOf(path, { transpose: true })).toMatchObject({
    rows: [
      [1, 5],
      [2, 3],
      [4, 9],
    ],
    columns: ["g1", "g2"],
    labels: { name: ["s1", "s2", "s3"] },
  });
  succeed(["fit", path, "--transpose", "-o", "genes.model"]);
  save("name,g2,g1\ns1,5,1\ns2,3,2\ns3,9,4\n", "samples.csv");
  expect(succeed(["transform", "genes.model", path, "--transpose"])).toBe(
    succeed(["transform", "genes.model", "samples.csv"]),
  );
});

test.each([
  ["PLINK", "FID IID PAT MAT SEX PHENOTYPE rs1_A\n10 10 0 0 1 -9 2\n47 47 0 0 2 1 0\n", ["rs1_A"]],
  ["R's one column", '"x"\n"1" 0.5\n"2" 7\n', ["x"]],
  ["four answers", "age,vote\n30,Y\n41,N\n25,Y\n60,N\n33,U\n52,A\n", ["age"]],
])("the features of %s", async (_, text, columns) => {
  expect((await contentsOf(save(text, "table.txt"))).columns).toEqual(columns);
});

test("Qualtrics' rows are named, and can be left out", async () => {
  const path = save(
    'Q1,Q2\nHow old?,How tall?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n30,1.8\n',
  );
  expect(run(["fit", path]).stderr).toMatch(/Qualtrics.*--skip-line 2 --skip-line 3/);
  expect((await contentsOf(path, { skipLines: [2, 3] })).rows).toEqual([[30, 1.8]]);
});

test("what impute writes reads back, formulas and all", async () => {
  const names = ["=a", "''-b", "'c", "@d", "e", "f"];
  save(
    ["who,-log10p,b", ...names.map((name, i) => `${name},${i * i},${i === 2 ? "" : i + 0.5}`)].join("\n"),
    "in.csv",
  );
  succeed(["fit", "in.csv", "--model", "probabilistic", "-o", "m"]);
  succeed(["impute", "m", "in.csv", "-o", "out.csv"]);
  const { columns, labels } = await contentsOf(join(folder, "out.csv"));
  expect({ columns, labels }).toEqual({
    columns: ["-log10p", "b"],
    labels: { who: ["=a", "'-b", "'c", "@d", "e", "f"] },
  });
});

test.each([
  ["w.svm", "1 1:1 16777215:2\n0 2:1\n"],
  ["t.mtx", "%%MatrixMarket matrix coordinate real general\n200000000 2 1\n1 1 1\n"],
])("%s declares a shape out of all proportion, and is refused", (name, text) =>
  expectError(() => contentsOf(save(text, name)), "ERR_LIMIT_EXCEEDED", { mentions: ["entries"] }),
);

test("fit with no flag prints its summary, and names a column that takes the variance", () => {
  const { stdout, stderr } = run(["fit", dataFile("wine")]);
  expect(stdout).toMatch(/^PCA of 178 rows/);
  expect(stderr).toMatch(/"proline" has over 99% of the variance.*--scale/);
  expect(run(["fit", dataFile("wine"), "--scale"]).stderr).not.toMatch(/99%/);
});

test("a DatasetDict's splits are named in a notice", async () => {
  for (const split of ["train", "test"]) {
    mkdirSync(join(folder, "dict", split), { recursive: true });
    save("x,y\n1.5,2\n", `dict/${split}/a.csv`);
    save("{}", `dict/${split}/dataset_info.json`);
    save('{"_data_files": [{"filename": "a.csv"}]}', `dict/${split}/state.json`);
  }
  save('{"splits": ["train", "test"]}', "dict/dataset_dict.json");
  expect((await contentsOf(join(folder, "dict"))).notices).toMatch(/one table: "test", "train"/);
  expect(await contentsOf(join(folder, "dict", "train"))).toMatchObject({ rows: [[1.5, 2]], notices: "" });
});

test("a first column that may be ids is not transposed unasked", async () => {
  for (const rows of ["7157,1,2\n672,4,2\n", "7157,1.5,2\n7157,4,2\n"]) {
    const path = save(`entrez,s1,s2\n${rows}`);
    expect(run(["fit", path, "--transpose"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/ambiguous.*--label entrez.*--feature entrez/),
    });
    const named = await contentsOf(path, { transpose: true, labels: ["entrez"] });
    expect([named.columns[0], named.labels.name]).toEqual(["7157", ["s1", "s2"]]);
    expect((await contentsOf(path, { transpose: true, features: ["entrez"] })).rows).toHaveLength(3);
  }
  expect((await contentsOf(save("s1,s2\n0,1\n0,5\n3,2\n"), { transpose: true })).rows).toHaveLength(2);
});

test("a tiny file of very many rows is refused before it is transposed", () => {
  const path = save("%%MatrixMarket matrix coordinate real general\n16000000 1000000 1\n1 1 1\n", "tall.mtx");
  const args = ["--max-old-space-size=256", PROGRAM, "fit", path, "--transpose"];
  expect(spawnSync(process.execPath, args, { encoding: "utf8" })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("1000000 × 16000000, but has only 1 entries"),
  });
});
