// Writes the options that a message names as the flags that set them.
import type { Command } from "commander";
import { type Spelling, spellAsOption } from "../../internal";
import { ITEM_FLAGS } from "./flags";

/** Quoted where a shell needs it. A decimal mark always is, or it would read as the sentence's punctuation. */
function shellWord(text: string, option: string): string {
  return option !== "decimal" && /^[\w.,/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** An option that none of the commands has a flag for keeps its own name. */
export function flagSpelling(commands: readonly Command[]): Spelling {
  const flags = commands.flatMap((command) => command.options);
  return (mention) => {
    const { option, value } = mention;
    const name = ITEM_FLAGS[option] ?? option;
    const flag = flags.find((flag) => flag.attributeName() === name && flag.negate === (value === false));
    const spelling = flag?.short ?? flag?.long;
    if (!spelling) return spellAsOption(mention);
    if (value === undefined || typeof value === "boolean") return spelling;
    const items = Object.hasOwn(ITEM_FLAGS, option) && Array.isArray(value) ? value : [value];
    return items.map((item) => `${spelling} ${shellWord(String(item), option)}`).join(" ");
  };
}
