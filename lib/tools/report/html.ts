/** Markup that is safe to write as it is. */
export class Html {
  constructor(readonly source: string) {}
}

type Content = Html | string | number | false | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.source;
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === false || content === undefined) return "";
  if (typeof content === "number") return String(Math.round(content * 10) / 10);
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template whose strings stay text, and whose numbers, being pixels, are rounded to a tenth. */
export function html(markup: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(markup.map((piece, index) => piece + render(contents[index])).join(""));
}
