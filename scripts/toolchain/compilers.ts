import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cacheDirectory, condaEnvironment, findConda } from "./conda";
import { buildEnvironment, compilerTriple } from "./environments";
import { findProgram } from "./run";

const installAdvice = `pca-native needs CMake, a C++20 compiler, OpenBLAS and LAPACKE to build. Run one of:
  sudo apt-get install -y build-essential cmake libopenblas-dev liblapacke-dev    (Debian, Ubuntu)
  sudo dnf install -y gcc-c++ make cmake openblas-devel lapack-devel              (Fedora, RHEL)
Or, on x64 or arm64 with glibc, put micromamba, mamba or conda on the PATH, and the build fetches its own
compiler and a faster OpenBLAS.`;

/** Whether conda-forge's compilers can be fetched, and make a binary that this Node loads. */
export function hasPinnedCompilers(): boolean {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return Boolean(findConda() && header.glibcVersionRuntime && ["x64", "arm64"].includes(process.arch));
}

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
  if (process.platform !== "linux") throw new Error("pca-native builds on Linux only.");
  if (!hasPinnedCompilers()) {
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

/** The environment in which cmake-js builds the addon from the sources in `root`. */
export function addonEnvironment(root: string): NodeJS.ProcessEnv {
  const env = compilerEnvironment();
  if (!hasPinnedCompilers()) return env;
  // cmake-js will not start without a program called g++, whatever CXX says.
  const aliases = join(buildEnvironment(), "aliases");
  if (!existsSync(join(aliases, "g++"))) {
    mkdirSync(aliases, { recursive: true });
    symlinkSync(join("..", "bin", `${compilerTriple}-g++`), join(aliases, "g++"));
  }
  return {
    ...env,
    PATH: `${env.PATH}${delimiter}${aliases}`,
    // Packaging and each kind of install build the same sources again, in folders of their own.
    CMAKE_CXX_COMPILER_LAUNCHER: join(condaEnvironment("ccache", ["ccache=4"]), "bin", "ccache"),
    CCACHE_DIR: join(cacheDirectory, "objects"),
    CCACHE_MAXSIZE: "200M",
    CCACHE_BASEDIR: root,
  };
}
