import { type Command, CommanderError } from "commander";
import { PcaError, render } from "../../internal";
import { reasonFor } from "../io/open";
import { flagSpelling } from "./flag-spelling";

export const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

/** Replaces control characters, with which text from a file could send commands to the terminal. */
export function printable(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, "\ufffd");
}

/** Tells the user what went wrong, and gives the exit code. Only a bug gets a stack trace. */
export function reportFailure(error: unknown, program: Command): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_USAGE;
  if (!(error instanceof PcaError)) {
    const failure = error as NodeJS.ErrnoException;
    const place = failure?.path ?? failure?.syscall;
    console.error(place ? `error: ${printable(place)}: ${reasonFor(failure)}.` : error);
    return EXIT_FAILURE;
  }
  const message = render(error.parts, flagSpelling(program.commands));
  console.error(`error: ${printable(message)}`);
  return error.code === "ERR_INVALID_OPTION" ? EXIT_USAGE : EXIT_FAILURE;
}
