import { main } from "../scripts/toolchain/run";
import { runBenchmark } from "./harness/benchmark";
import { workerVariable } from "./locations";
import { serve } from "./workers/serve";

main(() => {
  const library = process.env[workerVariable];
  return library ? serve(library) : runBenchmark(process.argv.slice(2));
});
