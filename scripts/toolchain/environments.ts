import { join } from "node:path";
import { condaEnvironment } from "./conda";

const condaPlatform = process.arch === "arm64" ? "linux-aarch64" : "linux-64";

/** The prefix of the pinned compilers' names. */
export const compilerTriple = `${process.arch === "arm64" ? "aarch64" : "x86_64"}-conda-linux-gnu`;

/** Static OpenBLAS, with compilers whose output needs no more than glibc 2.17. */
export function buildEnvironment(): string {
  return condaEnvironment("build", [
    "openblas=0.3.34=*pthreads*",
    `gxx_${condaPlatform}=14`,
    `gfortran_impl_${condaPlatform}=14`,
    `sysroot_${condaPlatform}=2.17`,
    "cmake=4",
    "ninja",
  ]);
}

/** A Python with the peers that fixtures and benchmarks compare against. */
export function peerPython(): string {
  const packages = [
    "python=3.13",
    "scikit-learn>=1.9",
    "numpy",
    "libopenblas=0.3.34=*pthreads*",
    "safetensors",
  ];
  return join(condaEnvironment("peers", packages), "bin", "python");
}

/** A Python with oneDAL and Faiss, which only the full benchmark needs. */
export function embeddingPeerPython(): string {
  const packages = [
    "python=3.13",
    "scikit-learn>=1.9",
    "scikit-learn-intelex=2025.11",
    "faiss-cpu=1.10",
    // The same BLAS as ours and scikit-learn's. oneDAL brings its own.
    "libfaiss=*=cpu_openblas*",
    "libopenblas=0.3.34=*pthreads*",
  ];
  return join(condaEnvironment("embedding-peers", packages), "bin", "python");
}

/** A Python with spaCy's English word vectors, which only the measure of recall needs. */
export function wordVectorPython(): string {
  const packages = ["python=3.12", "spacy-model-en_core_web_lg=3.8.0"];
  return join(condaEnvironment("word-vectors", packages), "bin", "python");
}

/** A Python with the programs that write Arrow and Parquet files. */
export function columnarPython(): string {
  // This polars puts whole strings in its page headers.
  const packages = ["python=3.13", "numpy", "pyarrow", "pandas", "polars=1.24", "python-duckdb"];
  return join(condaEnvironment("columnar", packages), "bin", "python");
}

/** An Rscript with the peers for tables with gaps, and the packages that hold their real data. */
export function peerRscript(): string {
  const packages = [
    "r-base=4.5",
    "r-softimpute",
    "r-mirt",
    "r-pscl",
    "r-psychtools",
    "r-dslabs",
    "r-mlbench",
    "r-jsonlite",
    "libopenblas=0.3.34=*pthreads*",
  ];
  return join(condaEnvironment("r-peers", packages), "bin", "Rscript");
}

/** An Rscript with the peers for mixed tables, and the packages that hold their real data. */
export function surveyRscript(): string {
  const packages = ["r-base=4.3", "r-missmda", "r-factominer", "r-cardata", "r-psych", "r-jsonlite"];
  return join(condaEnvironment("r-surveys", packages), "bin", "Rscript");
}

export function lintEnvironment(): string {
  return condaEnvironment("lint", [
    "python=3.13",
    "clang-format=22",
    "actionlint",
    "shellcheck",
    "ruff",
    "mypy",
  ]);
}

export function redisProgram(): string {
  return join(condaEnvironment("redis", ["redis-server=8"]), "bin", "redis-server");
}

export function emscriptenEnvironment(): string {
  return condaEnvironment("emscripten", ["emscripten=4.0.9", "eigen=5.0.1", "cmake=4", "ninja"]);
}
