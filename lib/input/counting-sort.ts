// A stable counting sort, as a generator that yields between short steps.
const STEP = 1 << 16;

/**
 * Sorts items by `keys`, each of which is below `starts.length - 2`.
 *
 * `starts` must hold zeros, and ends with the position of each key's first item, followed by the number of items.
 * `move` is called for consecutive runs of the items: the one at `first + i` belongs at `places[i]`.
 * With `order`, the items are taken in that order, so the key of the one at `i` is `keys[order[i]]`.
 */
export function* countingSort(
  keys: Int32Array,
  starts: Int32Array | Float64Array,
  move: (first: number, places: Float64Array) => void,
  order?: Int32Array,
): Generator<void, void> {
  // Counts are stored two places after their key. Placing the items then leaves each start at its own key.
  yield* inSteps(keys.length, (first, end) => {
    for (let i = first; i < end; i++) starts[keys[i] + 2]++;
  });
  yield* inSteps(starts.length - 1, (first, end) => {
    for (let i = first; i < end; i++) starts[i + 1] += starts[i];
  });
  const places = new Float64Array(Math.min(STEP, keys.length));
  yield* inSteps(keys.length, (first, end) => {
    for (let i = first; i < end; i++) places[i - first] = starts[keys[order ? order[i] : i] + 1]++;
    move(first, places.subarray(0, end - first));
  });
}

function* inSteps(count: number, step: (first: number, end: number) => void): Generator<void, void> {
  for (let first = 0; first < count; first += STEP) {
    step(first, Math.min(count, first + STEP));
    yield;
  }
}
