import type { Field } from "../table/table";

interface PandasMetadata {
  index_columns?: unknown[];
  columns?: { field_name?: string; numpy_type?: string }[];
}

/** Adds what pandas noted in a file's metadata: its index, and its durations and periods, which are stored as integers. */
export function withPandasMetadata(fields: readonly Field[], metadata: string | undefined): Field[] {
  const { index_columns = [], columns = [] }: PandasMetadata = JSON.parse(metadata ?? "{}");
  const index = new Set(index_columns);
  const times = new Set(
    columns
      .filter((column) => /^(timedelta|period)/.test(column.numpy_type ?? ""))
      .map((column) => column.field_name),
  );
  return fields.map((field) => ({
    ...field,
    type: times.has(field.name) ? "other" : field.type,
    isIndex: index.has(field.name),
  }));
}
