// Arrow's types as fields. Parquet files carry such a schema too, and are read without the Arrow package.

import type { Field, Reading } from "../table/table";
import { checkShape } from "./columnar-limits";
import type { FlatTable } from "./flatbuffer";

// The members of the union Type, in Schema.fbs.
const [FLOAT, STRUCT, UNION, RUN_END_ENCODED] = [3, 13, 14, 22];
const NUMBERS = Object.values({ Null: 1, Int: 2, Bool: 6, Decimal: 7 });
const LISTS = Object.values({ List: 12, FixedSizeList: 16, LargeList: 21, ListView: 25, LargeListView: 26 });
const DOUBLE_PRECISION = 2;

export function metadataValue(pairs: FlatTable[], key: string): string | undefined {
  return pairs.find((pair) => pair.text(0) === key)?.text(1);
}

export function arrowFields(schema: FlatTable, reading: Reading): Field[] {
  let leaves = 0;
  function toField(field: FlatTable, depth: number): Field {
    const [name, type, members] = [field.text(0), field.number(2, 1), field.tables(5)];
    checkShape(members.length === 0 ? ++leaves : leaves, depth, reading);
    const children = members.map((child) => toField(child, depth + 1));
    // The library does not validate the count of type ids.
    if (type === UNION) field.table(3)?.vector(1, 4);
    // pandas stores periods and intervals as numbers.
    if (metadataValue(field.tables(6), "ARROW:extension:name")?.startsWith("pandas."))
      return { name, type: "other" };
    if (type === STRUCT) return { name, type: "other", children };
    if (type === RUN_END_ENCODED) return { ...children[1], name };
    if (LISTS.includes(type)) return { name, type: children[0].type };
    if (type === FLOAT)
      return { name, type: field.table(3)?.number(0, 2) === DOUBLE_PRECISION ? "number" : "float32" };
    return { name, type: NUMBERS.includes(type) ? "number" : "other" };
  }
  return schema.tables(1).map((field) => toField(field, 0));
}
