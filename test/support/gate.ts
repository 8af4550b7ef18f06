/** A source that yields `before`, then waits until `open` is called, then yields `after`. */
export function gatedSource(before, after) {
  const gate = { open: () => {}, closed: false };
  const opened = new Promise((resolve) => {
    gate.open = resolve;
  });
  const reached = new Promise((resolve) => {
    gate.source = (async function* () {
      try {
        yield* before;
        resolve();
        await opened;
        yield* after;
      } finally {
        gate.closed = true;
      }
    })();
  });
  return Object.assign(gate, { reached });
}
