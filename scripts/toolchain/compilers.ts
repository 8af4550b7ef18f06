import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { findConda } from "./conda";
import { buildEnvironment, compilerTriple } from "./environments";
import { findProgram } from "./run";

const installAdvice = `pca-native needs CMake, a C++20 compiler, OpenBLAS and LAPACKE to build. Run one of:
  sudo apt-get install -y build-essential cmake libopenblas-dev liblapacke-dev    (Debian, Ubuntu)
  sudo dnf install -y gcc-c++ make cmake openblas-devel lapack-devel              (Fedora, RHEL)
Or put micromamba, mamba or conda on the PATH, and the build fetches a faster OpenBLAS itself.`;

function systemCanBuild(): boolean {
  const headers = ["cblas.h", "lapacke.h"].map((header) => `#include <${header}>\n`).join("");
  const flags = ["-std=c++20", "-I/usr/include/openblas", "-E", "-x", "c++", "-o", "/dev/null", "-"];
  const input = `${headers}#ifndef OPENBLAS_VERSION\n#error\n#endif\n`;
  return (
    findProgram("cmake") !== undefined && spawnSync(process.env.CXX ?? "c++", flags, { input }).status === 0
  );
}

/**
 * The environment in which CMake finds its compiler and OpenBLAS: conda-forge's pinned ones when a conda is
 * there, else the system's.
 */
export function compilerEnvironment(): NodeJS.ProcessEnv {
  if (!findConda()) {
    if (!systemCanBuild()) throw new Error(installAdvice);
    return { ...process.env };
  }
  const prefix = buildEnvironment();
  const bin = join(prefix, "bin");
  return {
    ...process.env,
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    CC: join(bin, `${compilerTriple}-gcc`),
    CXX: join(bin, `${compilerTriple}-g++`),
    PCA_NATIVE_OPENBLAS_ROOT: prefix,
  };
}
