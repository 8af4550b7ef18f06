// Compiled, not run. Each expected error shows that a type has not decayed to `any`.
import { IncrementalPCA, load, type Matrix, PcaError } from "pca-native";
import * as cluster from "pca-native/bullmq";
import { read, readTable } from "pca-native/io";

export async function scores(): Promise<Matrix> {
  using model = await new IncrementalPCA({ nComponents: 2 }).fit(read("points.csv"));
  (await load(await model.toBuffer())).dispose();
  return model.transform(await readTable("points.csv"));
}

export function misuse(error: unknown) {
  // @ts-expect-error
  new IncrementalPCA({ nComponents: "two" });
  // @ts-expect-error
  read("points.csv", { delimiter: 1 });
  // @ts-expect-error
  cluster.noSuchExport;
  // @ts-expect-error
  return error instanceof PcaError && error.code === "ERR_NO_SUCH_CODE";
}
