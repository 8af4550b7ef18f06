import { type ChildProcessByStdio, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Reply, Request } from "./protocol";
import { residentBytes, statusOf } from "./resident-memory";

const longestIdleWaitMs = 1000;

/** One side of a comparison, in a process of its own. */
export class WorkerProcess {
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly lines: AsyncIterator<string>;
  /** Resolves to how the process ended. */
  private readonly ended: Promise<string>;

  constructor(program: string, args: string[], env: NodeJS.ProcessEnv) {
    this.child = spawn(program, args, { env, stdio: ["pipe", "pipe", "inherit"] });
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
    this.ended = new Promise((resolve) => {
      this.child.on("error", (error) => resolve(error.message));
      this.child.on("close", (status, signal) =>
        resolve(`The worker ended with ${signal ?? `status ${status}`}.`),
      );
    });
    // A write to a dead worker is reported by `ask`, with how it ended.
    this.child.stdin.on("error", () => {});
  }

  async ask<Value>(request: Request): Promise<Value> {
    this.child.stdin.write(`${JSON.stringify(request)}\n`);
    const line = await this.lines.next();
    if (line.done) throw new Error(await this.ended);
    const reply: Reply = JSON.parse(line.value);
    if ("error" in reply) throw new Error(reply.error);
    await this.idle();
    return reply.value as Value;
  }

  residentBytes(field: "VmRSS" | "VmHWM"): number | undefined {
    return residentBytes(statusOf(this.child.pid), field);
  }

  async close(): Promise<void> {
    this.child.kill();
    await this.ended;
  }

  /** BLAS threads spin for a while after a call, which would take a core from the other side. */
  private async idle(): Promise<void> {
    const deadline = performance.now() + longestIdleWaitMs;
    while (this.hasRunningThread() && performance.now() < deadline) await sleep(5);
  }

  private hasRunningThread(): boolean {
    const threads = `/proc/${this.child.pid}/task`;
    return readdirSync(threads).some((thread) => {
      try {
        return readFileSync(`${threads}/${thread}/stat`, "utf8").includes(") R ");
      } catch {
        return false; // It ended since the listing.
      }
    });
  }
}
