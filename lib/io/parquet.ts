import type { AsyncBuffer, SchemaTree } from "hyparquet" with { "resolution-mode": "import" };
import type { Input } from "./input";
import { type Batch, type Field, pandasIndex, type Records } from "./table";

function fieldType({ element, children }: SchemaTree): Field["type"] {
  const annotation = element.logical_type?.type ?? element.converted_type;
  if (children.length > 0) {
    const isList = annotation === "LIST" || element.repetition_type === "REPEATED";
    return isList && children.length === 1 ? fieldType(children[0]) : "other";
  }
  if (element.type === "FLOAT" || annotation === "FLOAT16") return "float32";
  if (annotation) return /^(U?INT(EGER|_)|DECIMAL|NULL)/.test(annotation) ? "number" : "other";
  return ["BOOLEAN", "INT32", "INT64", "DOUBLE"].includes(element.type ?? "") ? "number" : "other";
}

export async function readParquet(input: Input): Promise<Records> {
  const { parquetMetadataAsync, parquetScan, parquetSchema } = await import("hyparquet");
  const { compressors } = await import("hyparquet-compressors");
  const { size, read } = await input.randomAccess(0);
  const file: AsyncBuffer = {
    byteLength: size,
    async slice(start, end = size) {
      const bytes = new Uint8Array(Math.min(end, size) - start);
      await read(bytes, start);
      return bytes.buffer;
    },
  };
  const metadata = await parquetMetadataAsync(file);
  const index = pandasIndex(metadata.key_value_metadata?.find(({ key }) => key === "pandas")?.value);
  const fields = parquetSchema(metadata).children.map((child) => {
    const { name } = child.element;
    return { name, type: fieldType(child), isIndex: index.includes(name) };
  });

  async function* batches(): AsyncGenerator<Batch> {
    const scan = await parquetScan({ file, metadata, compressors });
    for (const rowGroup of scan.ranges) {
      const columns: ArrayLike<unknown>[] = [];
      for (const { name } of fields) columns.push(await scan.readColumn({ column: name, ...rowGroup }));
      yield { rows: rowGroup.rowEnd - rowGroup.rowStart, cell: (row, field) => columns[field][row] };
    }
  }
  return { fields, named: true, batches: batches() };
}
