// The other CUDA tests prove something only if the stand-in catches mistakes.
import { spawnSync } from "node:child_process";
import { built, describeStandIn } from "../native/built";

function commit(mistake: string) {
  // Some of these end in a signal, which should leave no core file.
  const command = ["-c", 'ulimit -c 0; exec "$0" "$1"', `${built.standIn}/pca_misuse`, mistake];
  return spawnSync("sh", command, { encoding: "utf8" });
}

describeStandIn("the stand-in", () => {
  test.each([
    ["make no mistake", "1"],
    ["follow a kernel's pointer to pinned memory's device address", "1"],
    ["look before waiting", "0"],
    ["read before the upload", "nan"],
    ["overwrite before the read", "2"],
    ["refill pinned memory early", "3"],
    ["destroy another stream's cuBLAS handle", "1"],
    ["add many ones in single precision", "0,0,"],
  ])("gives code that would %s the value %s", (mistake, stdout) => {
    expect(commit(mistake)).toMatchObject({ status: 0, stdout });
  });

  test.each([
    ["copy from pageable memory", "only from pinned memory"],
    ["give a kernel host memory", "host pointer"],
    ["follow a kernel's pointer to the stack", "kernel was given a host pointer"],
    ["follow a kernel's pointer to the heap", "kernel was given a host pointer"],
    ["follow a kernel's pointer to pinned memory's host address", "kernel was given a host pointer"],
    ["read past an allocation", "out of bounds"],
    ["free memory in use", "after its release"],
    ["use a row-major leading dimension", "column-major"],
    ["take the SVD of a wide matrix", "m >= n"],
    ["skimp on workspace", "smaller than bufferSize"],
    ["transpose a misaligned sparse matrix", "aligned to 16 bytes"],
  ])("stops code that would %s", (mistake, rule) => {
    expect(commit(mistake)).toMatchObject({ signal: "SIGABRT", stderr: expect.stringContaining(rule) });
  });

  test("stops a host that would follow a device pointer", () => {
    expect(commit("follow a device pointer")).toMatchObject({ signal: "SIGSEGV" });
  });
});
