import { SingleBar } from "cli-progress";
import { Command } from "commander";
import { type Message, render, type Spelling } from "../../internal";
import { printable } from "./failures";
import { flagSpelling } from "./flag-spelling";
import { addReadingFlags } from "./flags";

/** Everything that a command writes to standard error, except its failure. */
export class Terminal {
  /** Every notice so far, by the line that was printed for it. */
  readonly notices = new Map<string, { text: string; file?: string }>();
  readonly spell: Spelling;
  private readonly isInteractive: boolean;
  private bar: SingleBar | undefined;

  /** Messages name the flags of `command`, or else only those of reading. */
  constructor(
    private readonly quiet = false,
    command = addReadingFlags(new Command()),
  ) {
    this.spell = flagSpelling([command]);
    this.isInteractive = !quiet && process.stderr.isTTY === true;
  }

  /** Says, once, that something was left out or assumed. */
  notify(notice: Message, file?: string): void {
    const text = render(notice, this.spell);
    const line = file === undefined ? text : `${file}: ${text}`;
    if (!this.notices.has(line)) this.log(line);
    this.notices.set(line, { text, file });
  }

  /** A notice that is printed even if it is a repeat. */
  log(message: string): void {
    if (!this.quiet) this.print(`note: ${message}`);
  }

  /** Printed on a terminal only, never into a pipe. */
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
