import { SingleBar } from "cli-progress";
import { printable } from "./failures";

/** All that a command says on standard error, but for its failure. */
export class Terminal {
  /** Every notice so far, once each. */
  readonly notices = new Set<string>();
  private readonly isInteractive: boolean;
  private bar: SingleBar | undefined;

  constructor(private readonly quiet = false) {
    this.isInteractive = !quiet && process.stderr.isTTY === true;
  }

  /** Something was set aside or assumed, which matters in a pipe too. */
  notify(message: string): void {
    if (this.notices.has(message)) return;
    this.notices.add(message);
    this.log(message);
  }

  /** A notice that is news each time. */
  log(message: string): void {
    if (!this.quiet) this.print(`note: ${message}`);
  }

  /** For a person who is watching. */
  say(message: string): void {
    if (this.isInteractive) this.print(message);
  }

  progress(fraction: number, status: string): void {
    if (!this.isInteractive) return;
    if (!this.bar) {
      // With `linewrap`, the bar changes no terminal mode that a kill would leave behind.
      this.bar = new SingleBar({
        format: "{bar} {percentage}%  {status}",
        barsize: 30,
        barCompleteChar: "█",
        barIncompleteChar: "░",
        clearOnComplete: true,
        linewrap: true,
      });
      this.bar.start(1000, 0, { status });
    }
    this.bar.update(Math.round(1000 * fraction), { status });
  }

  clearProgress(): void {
    this.bar?.stop();
    this.bar = undefined;
  }

  private print(message: string): void {
    this.clearProgress();
    console.error(printable(message));
  }
}
