import { setTimeout as delay } from "node:timers/promises";

/** Polls until `probe` gives something truthy. A probe may throw meanwhile, as on a page that is navigating. */
export async function waitFor<T>(what: string, probe: () => T | Promise<T>, ms = 30_000) {
  const deadline = Date.now() + ms;
  let cause: unknown;
  while (Date.now() < deadline) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    await delay(20);
  }
  throw new Error(`Gave up waiting for ${what}.`, { cause });
}
