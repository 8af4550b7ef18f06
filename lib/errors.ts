import { inspect } from "node:util";

export type PcaErrorCode =
  | "ERR_INVALID_OPTION"
  | "ERR_INVALID_INPUT"
  | "ERR_NOT_FITTED"
  | "ERR_NOT_RESUMABLE"
  | "ERR_BUSY"
  | "ERR_LIMIT_EXCEEDED"
  | "ERR_NUMERICAL"
  | "ERR_DEVICE_UNAVAILABLE"
  | "ERR_DEVICE_FAILURE"
  | "ERR_CLUSTER_UNAVAILABLE"
  | "ERR_CLUSTER_FAILURE"
  | "ERR_BAD_MODEL_FILE"
  | "ERR_DISPOSED"
  | "ERR_NATIVE_MISSING";

export interface PcaErrorDetails {
  row?: number;
  column?: number;
  cause?: unknown;
  /** @internal The file that the message starts by naming. */
  file?: string;
}

/** An option that a message names, perhaps with a value to give it. The command line spells it as a flag. */
export interface OptionMention {
  option: string;
  value?: unknown;
  /** Whether a program is shown a whole object of options: `{ header: true }`. */
  inBraces?: boolean;
}

export type MessageParts = readonly (string | OptionMention)[];
export type Message = string | MessageParts;
export type Spelling = (mention: OptionMention) => string;

export const option = (name: string, value?: unknown): MessageParts => [{ option: name, value }];

/** A template literal in which `option(…)` and other messages stay fields. */
export function message(texts: TemplateStringsArray, ...values: (Message | number)[]): MessageParts {
  return texts.flatMap((text, i) => {
    const value = values[i] ?? [];
    return [text, ...(typeof value === "object" ? value : [String(value)])];
  });
}

export const spellAsOption: Spelling = ({ option, value, inBraces }) => {
  const text = value === undefined ? option : `${option}: ${JSON.stringify(value)}`;
  return inBraces ? `{ ${text} }` : text;
};

export function render(text: Message, spell: Spelling = spellAsOption): string {
  return [text]
    .flat()
    .map((part) => (typeof part === "string" ? part : spell(part)))
    .join("");
}

/** Every error that this package raises. Branch on `code`; the message is for people. */
export class PcaError extends Error {
  override readonly name = "PcaError";
  readonly code: PcaErrorCode;
  /** The row at fault, from 0. */
  declare readonly row?: number;
  /** The column at fault, from 0. */
  declare readonly column?: number;
  readonly #parts: MessageParts;
  readonly #file: string | undefined;

  constructor(code: PcaErrorCode, text: Message, details: PcaErrorDetails = {}) {
    const { row, column, cause, file } = details;
    super(render(text), cause === undefined ? undefined : { cause });
    this.#parts = [text].flat();
    this.#file = file;
    this.code = code;
    if (row !== undefined) this.row = row;
    if (column !== undefined) this.column = column;
  }

  /** @internal The message, with the options that it names still fields. */
  get parts(): MessageParts {
    return this.#parts;
  }

  /** @internal */
  get file(): string | undefined {
    return this.#file;
  }
}

export const invalidInput = (text: Message, details?: PcaErrorDetails): PcaError =>
  new PcaError("ERR_INVALID_INPUT", text, details);

export const usageError = (text: Message, details?: PcaErrorDetails): PcaError =>
  new PcaError("ERR_INVALID_OPTION", text, details);

export function cellError(row: number, column: number, problem: string, names?: readonly string[]): PcaError {
  const name = names?.[column] === undefined ? "" : ` (${JSON.stringify(names[column])})`;
  return invalidInput(`The cell at row ${row}, column ${column}${name} ${problem}`, { row, column });
}

/** A user's text, short and safe to print on a terminal. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}...` : text);
}

export function quoteAll(names: readonly string[]): string {
  const rest = names.length > 8 ? ` and ${names.length - 8} more` : "";
  return names.slice(0, 8).map(quote).join(", ") + rest;
}

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  return inspect(value, { depth: 0, maxArrayLength: 4, maxStringLength: 40, breakLength: Infinity }).slice(
    0,
    120,
  );
}
