import type { SchemaTree } from "hyparquet" with { "resolution-mode": "import" };
import type { Bytes } from "../byte-reader";
import { badFile, type Field, type Reading, type RecordBatch, type Records } from "../table/table";
import { arrowFields } from "./arrow-schema";
import { checkHeap, checkHeld, checkShape } from "./columnar-limits";
import { FlatTable } from "./flatbuffer";
import { withPandasMetadata } from "./pandas";
import { loadDecoders } from "./parquet-pages";
import { batchesOf } from "./parquet-rows";

/** Each read fetches this much extra, to cover the next header or many small columns. */
const BLOCK_BYTES = 1 << 16;

function leafType({ element }: SchemaTree): Field["type"] {
  const annotation = element.logical_type?.type ?? element.converted_type;
  if (element.type === "FLOAT" || annotation === "FLOAT16") return "float32";
  if (annotation) return /^(U?INT(EGER|_)|DECIMAL|NULL)/.test(annotation) ? "number" : "other";
  return ["BOOLEAN", "INT32", "INT64", "DOUBLE"].includes(element.type ?? "") ? "number" : "other";
}

/** `hints` come from the writer's Arrow schema, the only place that distinguishes a duration or a period from an integer. */
function toFields(nodes: SchemaTree[], hints: Field[] | undefined, depth: number, reading: Reading): Field[] {
  checkShape(nodes.length, depth, reading);
  if (new Set(nodes.map(({ element }) => element.name)).size < nodes.length)
    throw new Error("two columns have the same name");
  const hintsByName = new Map(hints?.map((hint) => [hint.name, hint]));
  return nodes.map((node) => {
    const { name, repetition_type, logical_type, converted_type } = node.element;
    const hint = hintsByName.get(name);
    const children = toFields(node.children, hint?.children, depth + 1, reading);
    if (hint?.type === "other" && !hint.children) return { name, type: "other" };
    if (children.length === 0) return { name, type: leafType(node) };
    const annotation = logical_type?.type ?? converted_type;
    const isList = annotation === "LIST" || repetition_type === "REPEATED";
    if (isList) return { name, type: children.length === 1 ? children[0].type : "other" };
    return annotation ? { name, type: "other" } : { name, type: "other", children };
  });
}

export async function readParquet(input: Bytes, reading: Reading): Promise<Records> {
  const { parquetMetadata, parquetSchema } = await import("hyparquet");
  const decoders = await loadDecoders();
  const { size, read } = await input.randomAccess(0);
  let block = { start: 0, bytes: new Uint8Array() };
  async function bytesAt(start: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    if (!(start >= 0 && start + length <= size))
      throw badFile(reading, "the Parquet data are cut short or damaged.");
    if (start < block.start || start + length > block.start + block.bytes.length) {
      checkHeld(length, 0, reading);
      block = { start, bytes: new Uint8Array(Math.min(length + BLOCK_BYTES, size - start)) };
      await read(block.bytes, start);
    }
    return block.bytes.subarray(start - block.start);
  }

  const tail = Buffer.from(await bytesAt(size - 8, 8));
  const footerBytes = tail.toString("latin1", 4) === "PAR1" ? tail.readUInt32LE() + 8 : Infinity;
  const footer = await bytesAt(size - footerBytes, footerBytes);
  // As objects, with the state of each column's reader, a footer takes this many times its size.
  const footerHeap = 24 * footerBytes;
  checkHeap(footerHeap, reading);
  const metadata = parquetMetadata(footer.slice().buffer);
  const groups = metadata.row_groups;
  if (groups.some(({ columns }) => columns.some((column) => column.crypto_metadata)))
    throw badFile(reading, "it is encrypted Parquet. Decrypt it first.");
  if (groups.reduce((rows, group) => rows + group.num_rows, 0n) < metadata.num_rows)
    throw new Error("its row groups lack rows that it declares");

  const schema = parquetSchema(metadata);
  const noted = (name: string) => metadata.key_value_metadata?.find(({ key }) => key === name)?.value;
  // The schema is an Arrow message: its table follows a marker and a length, or a length alone.
  const message = Buffer.from(noted("ARROW:schema") ?? "", "base64");
  const arrowSchema =
    message.length > 8 && new FlatTable(message.subarray(message.readInt32LE() === -1 ? 8 : 4)).table(2);
  const hints = arrowSchema ? arrowFields(arrowSchema, reading) : [];
  const fields = withPandasMetadata(toFields(schema.children, hints, 0, reading), noted("pandas"));

  async function* batches(): AsyncGenerator<RecordBatch> {
    for (const { columns, num_rows } of groups) {
      let [held, heldOnHeap] = [0, footerHeap];
      const hold = (bytes: number, heapBytes: number): void => {
        if (bytes > 0) checkHeld(bytes, held, reading);
        [held, heldOnHeap] = [held + bytes, heldOnHeap + heapBytes];
        if (heapBytes > 0) checkHeap(heldOnHeap, reading);
      };
      const chunks = columns.map((column) => column.meta_data);
      yield* batchesOf(schema, chunks, Number(num_rows), { decoders, bytesAt, hold }, reading);
    }
  }
  return { fields, named: true, batches: batches() };
}
