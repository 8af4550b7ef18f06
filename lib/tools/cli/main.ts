#!/usr/bin/env node
import { constants } from "node:os";
import { reasonFor } from "../io/open";
import { EXIT_FAILURE, reportFailure } from "./failures";
import { discardUnfinishedOutputs } from "./output";
import { createProgram } from "./program";

/** How long an interrupted command may take to stop. */
const GRACE_MILLISECONDS = 3000;

const interruption = new AbortController();

// SIGBREAK is Ctrl+Break, on Windows.
for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const) {
  process.once(name, () => {
    process.exitCode = 128 + constants.signals[name];
    interruption.abort();
    discardUnfinishedOutputs();
    // Windows cannot send a process the signals of its console.
    const last = process.platform === "win32" ? "SIGKILL" : name;
    setTimeout(() => process.kill(process.pid, last), GRACE_MILLISECONDS).unref();
  });
}
process.on("exit", discardUnfinishedOutputs);

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` closed the pipe. Windows may report that as EOF.
  if (error.code === "EPIPE" || error.code === "EOF") process.exit();
  console.error(`error: cannot write to standard output: ${reasonFor(error)}.`);
  process.exit(EXIT_FAILURE);
});

const program = createProgram(interruption.signal);
program.parseAsync().catch((error) => {
  if (!interruption.signal.aborted) process.exitCode = reportFailure(error, program);
});
