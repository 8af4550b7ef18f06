/** A table in a FlatBuffers message. Its fields go by slot number, in the order of Arrow's .fbs files. */
export class FlatTable {
  constructor(
    private readonly bytes: Buffer,
    readonly start = bytes.readUInt32LE(0),
  ) {}

  /** A whole number of this many bytes, or 0 if it is absent. */
  number(slot: number, size: 1 | 2 | 8): number {
    const at = this.find(slot);
    return at && (size === 8 ? Number(this.bytes.readBigInt64LE(at)) : this.bytes.readIntLE(at, size));
  }

  table(slot: number): FlatTable | undefined {
    const at = this.find(slot);
    return at ? new FlatTable(this.bytes, this.follow(at)) : undefined;
  }

  text(slot: number): string {
    return this.vector(slot, 1).toString();
  }

  tables(slot: number): FlatTable[] {
    const { byteOffset, length } = this.vector(slot, 4);
    const first = byteOffset - this.bytes.byteOffset;
    return Array.from(
      { length: length / 4 },
      (_, i) => new FlatTable(this.bytes, this.follow(first + 4 * i)),
    );
  }

  /** A vector of structs of `size` bytes. */
  structs(slot: number, size: number): Buffer[] {
    const all = this.vector(slot, size);
    return Array.from({ length: all.length / size }, (_, i) => all.subarray(size * i, size * (i + 1)));
  }

  /** The bytes of a vector of items of `size` bytes. It is an error if they are not all there. */
  vector(slot: number, size: number): Buffer {
    if (!this.find(slot)) return Buffer.alloc(0);
    const first = this.follow(this.find(slot)) + 4;
    const end = first + size * this.bytes.readUInt32LE(first - 4);
    if (end > this.bytes.length) throw new Error("its metadata are damaged");
    return this.bytes.subarray(first, end);
  }

  private follow(at: number): number {
    return at + this.bytes.readUInt32LE(at);
  }

  private find(slot: number): number {
    const [slots, entry] = [this.start - this.bytes.readInt32LE(this.start), 4 + 2 * slot];
    const offset = entry < this.bytes.readUInt16LE(slots) ? this.bytes.readUInt16LE(slots + entry) : 0;
    return offset && this.start + offset;
  }
}
