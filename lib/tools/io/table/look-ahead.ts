import { setImmediate } from "node:timers/promises";

/** Takes items until `enough` says so. `all` then yields them again, followed by the rest. */
export async function lookAhead<Item>(
  items: AsyncIterable<Item>,
  enough: (head: Item[]) => boolean,
): Promise<{ head: Item[]; all: AsyncIterable<Item> }> {
  const iterator = items[Symbol.asyncIterator]();
  const head: Item[] = [];
  do {
    const next = await iterator.next();
    if (next.done) break;
    head.push(next.value);
  } while (!enough(head));

  const pending = [...head];
  async function* replay(): AsyncGenerator<Item> {
    while (pending.length > 0) {
      yield pending.shift() as Item;
      // No I/O happens between these items, so yield to the event loop.
      await setImmediate();
    }
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head, all: replay() };
}
