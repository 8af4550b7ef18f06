// A stable counting sort, as a generator that yields between short steps.
const STEP = 1 << 16;

/** Each method handles the items from `first` up to `end`. The loops are the caller's, so it can check and move in one go. */
export interface SortItems<Positions> {
  length: number;
  /** Does `counts[key]++` for each item. */
  count(counts: Positions, first: number, end: number): void;
  /** Moves each item to `next[key]++`. */
  place(next: Positions, first: number, end: number): void;
}

/** `starts` holds zeros, two more than there are keys. It ends as the position of each key's first item, then the total. */
export function* countingSort<Positions extends Int32Array | Float64Array>(
  starts: Positions,
  items: SortItems<Positions>,
): Generator<void, void> {
  const { length } = items;
  // With these offsets, the sums of the counts are each key's next position, which placing advances to the next key's start.
  const counts = starts.subarray(2) as Positions;
  const next = starts.subarray(1) as Positions;
  for (let first = 0; first < length; first += STEP) {
    items.count(counts, first, Math.min(length, first + STEP));
    yield;
  }
  for (let first = 1; first < counts.length; first += STEP) {
    accumulate(counts, first, Math.min(counts.length, first + STEP));
    yield;
  }
  for (let first = 0; first < length; first += STEP) {
    items.place(next, first, Math.min(length, first + STEP));
    yield;
  }
}

function accumulate(counts: Int32Array | Float64Array, first: number, end: number): void {
  for (let key = first; key < end; key++) counts[key] += counts[key - 1];
}
