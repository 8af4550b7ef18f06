// Read options as the command line spells them. Workers need this too, for a fit that began there.
import type { ReadOptions, Spelling } from "./options";

function shellWord(text: string): string {
  return /^[\w.,/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

const FLAG_NAMES: Partial<Record<keyof ReadOptions, string>> = {
  labels: "label",
  features: "feature",
  skipLines: "skip-line",
};

export const spellAsFlag: Spelling = (option, value) => {
  if (option === "header") return value ? "--header" : "--no-header";
  const word = option === "decimal" ? `'${value}'` : shellWord(String(value));
  return `--${FLAG_NAMES[option] ?? option} ${word}`;
};
