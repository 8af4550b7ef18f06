// libsvm and SVMlight: "label qid:3 1:0.5 7:2 # comment". A feature is named by its index, as the file writes it,
// so that files line up whether they count from 0 or from 1.
import { message, quote } from "../../../internal";
import { suggest } from "../table/options";
import { badFile, type Reading, type TableStream } from "../table/table";
import { forEachLine, parseIndex, realReader } from "../table/words";
import { detached } from "../text/text";
import { checkShape, checkSizes, GrowingEntries, inSteps, listInSteps } from "./entries";
import { sparseTable } from "./sparse-table";

/** A number, or the classes of a multilabel row. */
const LABEL = /^([-+]?[\d.]+(e[-+]?\d+)?|\d+(,\d+)+)$/i;
const PAIR = /^(qid|\d+):[-+]?([\d.][-+\d.e]*|nan|inf)$/i;
const TIME_OF_DAY = /^\d\d?:\d\d$/;

/** Decides by the first line that has more than a label. In a table that `mayBeDelimited`, "12:30" is a time. */
export function isLibsvm(text: string, mayBeDelimited: boolean): boolean {
  for (const line of text.split("\n")) {
    const words = line.split("#", 1)[0].trim().split(/\s+/, 8);
    if (words.length === 1 && (!words[0] || LABEL.test(words[0]) || PAIR.test(words[0]))) continue;
    const pairs = words.slice(LABEL.test(words[0]) ? 1 : 0);
    if (mayBeDelimited && pairs.every((word) => TIME_OF_DAY.test(word))) continue;
    return pairs.every((word) => PAIR.test(word));
  }
  return false;
}

interface Indexing {
  first: number;
  count: number;
  named: boolean;
}

/** Which indices are the table's columns, given the least and the greatest that the file has. */
function indexingOf(least: number, greatest: number, reading: Reading): Indexing {
  const { expected, options } = reading;
  const known = options.firstIndex ?? (least === 0 ? 0 : undefined);
  // Where the file counts from 1 and the features from 0, the same name is not the same column.
  if (!expected || expected.names?.every((name) => parseIndex(name) >= (options.firstIndex ?? 0))) {
    const first = known ?? 1;
    return { first, count: Math.max(0, greatest + 1 - first), named: true };
  }
  // Otherwise columns are matched by position.
  const { owner, count } = expected;
  if (greatest - (known ?? 1) >= count)
    throw badFile(reading, `it has the index ${greatest}, but ${owner} has only ${count} features.`);
  if (known !== undefined || greatest === count) return { first: known ?? 1, count, named: false };
  throw badFile(
    reading,
    message`nothing shows whether its indices count ${owner}'s features from 0 or from 1. \
Use ${suggest("firstIndex", 0)} or ${suggest("firstIndex", 1)}.`,
  );
}

export async function readLibsvm(blocks: AsyncIterable<string>, reading: Reading): Promise<TableStream> {
  const readReal = realReader(reading);
  const entries = new GrowingEntries(reading);
  const [labels, queries]: string[][] = [[], []];
  const lines: number[] = [];
  const { firstIndex = 0 } = reading.options;
  let [least, greatest] = [Infinity, -1];

  await forEachLine(blocks, "#", reading, (words, line) => {
    // A row of a multilabel file may have no label.
    let next = words[0].includes(":") ? 0 : 1;
    labels.push(next > 0 ? detached(words[0]) : "");
    queries.push(words[next]?.startsWith("qid:") ? detached(words[next++].slice(4)) : "");
    for (; next < words.length; next++) {
      const word = words[next];
      const colon = word.indexOf(":");
      const index = parseIndex(word.slice(0, Math.max(colon, 0)));
      const value = readReal(word.slice(colon + 1));
      if (!(index >= firstIndex) || value === undefined) {
        const wanted = `index:value, with an index of at least ${firstIndex}`;
        throw badFile(reading, `line ${line}: expected ${wanted}, but found ${quote(word)}.`);
      }
      if (index > greatest) checkSizes({ columns: index }, reading, `line ${line}`);
      least = Math.min(least, index);
      greatest = Math.max(greatest, index);
      entries.add(lines.length, index, value);
    }
    lines.push(line);
  });

  const { first, count, named } = indexingOf(least, greatest, reading);
  checkShape(lines.length, count, entries.count, reading);
  await inSteps(entries.count, reading, (start, end) => {
    for (let entry = start; entry < end; entry++) entries.col[entry] -= first;
  });
  const columns = await listInSteps(count, reading, (column) => String(first + column));
  const labelled = queries.some(Boolean)
    ? { labelNames: ["label", "qid"], labels: [labels, queries] }
    : { labelNames: ["label"], labels: [labels] };
  return sparseTable(
    { form: "libsvm", entries, rows: lines.length, columns, named, lines, ...labelled },
    reading,
  );
}
