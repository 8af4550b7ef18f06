/**
 * Fills `target` from Parquet's mix of runs and packed bits, and counts how many of its values are `counted`.
 * hyparquet's decoder is several times slower, and follows a damaged count until the process aborts.
 */
export function readRuns(
  bytes: Uint8Array,
  width: number,
  target: Uint8Array | Uint32Array,
  counted = -1,
): number {
  const mask = 2 ** width - 1;
  let [at, found] = [0, 0];
  for (let filled = 0; filled < target.length; ) {
    let header = 0;
    for (let shift = 0, byte = 128; byte > 127; shift += 7) {
      byte = bytes[at++];
      header |= (byte & 127) << shift;
    }
    const [isPacked, size] = [header & 1, header >>> 1];
    const end = Math.min(target.length, filled + (isPacked ? 8 * size : size));
    const needed = Math.ceil((isPacked ? (end - filled) * width : width) / 8);
    if (!(at + needed <= bytes.length && width <= 32)) throw new Error("a page is damaged");
    if (isPacked) {
      for (let [next, word, bits] = [at, 0, 0]; filled < end; filled++) {
        for (; bits < width && bits <= 24; bits += 8) word |= bytes[next++] << bits;
        // Over 25 bits, the last byte may not fit in the word.
        const last = bits < width ? bytes[next++] : -1;
        const value = (last < 0 ? word : word | (last << bits)) & mask;
        if (last < 0) word = width < 32 ? word >>> width : 0;
        else word = last >>> (width - bits);
        bits += (last < 0 ? 0 : 8) - width;
        target[filled] = value;
        if (value === counted) found++;
      }
      at += size * width;
    } else {
      let value = 0;
      for (let byte = 0; byte < needed; byte++) value |= bytes[at++] << (8 * byte);
      target.fill(value, filled, end);
      if (value === counted) found += end - filled;
      filled = end;
    }
  }
  return found;
}
