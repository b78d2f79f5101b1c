import { setImmediate as nextTurn } from "node:timers/promises";

/**
 * Joins the calls of one turn of the event loop into one, since a round trip costs far more than a
 * row. `load` answers in the order asked. It starts after every caller has, so no answer is stale.
 */
export function batched<Key, Value>(
  load: (keys: Key[]) => Promise<Value[]>,
): (key: Key) => Promise<Value | undefined> {
  let batch: { keys: Key[]; values: Promise<Value[]> } | undefined;
  return async (key) => {
    if (!batch) {
      const keys: Key[] = [];
      const values = nextTurn().then(() => {
        batch = undefined;
        return load(keys);
      });
      batch = { keys, values };
    }
    const index = batch.keys.push(key) - 1;
    return (await batch.values)[index];
  };
}
