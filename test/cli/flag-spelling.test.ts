import { option, render } from "../../lib/errors";
import { flagSpelling } from "../../lib/tools/cli/flag-spelling";
import { createProgram } from "../../lib/tools/cli/program";
import { suggest } from "../../lib/tools/io/table/options";

const spell = flagSpelling(createProgram(new AbortController().signal).commands);

test.each([
  ["nComponents", "-k", option("nComponents")],
  ["lockDuration", "--lock-duration", option("lockDuration")],
  ['solver: "svd"', "--solver svd", option("solver", "svd")],
  ["center: false", "--no-center", option("center", false)],
  ["copy: false", "copy: false", option("copy", false)],
  ["{ header: true }", "--header", suggest("header", true)],
  ["{ header: false }", "--no-header", suggest("header", false)],
  ["{ skipLines: [7] }", "--skip-line 7", suggest("skipLines", 7)],
  ['{ decimal: "." }', "--decimal '.'", suggest("decimal", ".")],
  ['{ missing: [""] }', "--missing ''", suggest("missing", "")],
  ['{ labels: ["it\'s $HOME"] }', "--label 'it'\\''s $HOME'", suggest("labels", "it's $HOME")],
])("%s is %s on the command line", (asOption, asFlag, parts) => {
  expect([render(parts), render(parts, spell)]).toEqual([asOption, asFlag]);
});
