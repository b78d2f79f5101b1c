import { isUnder } from "../session/cookies.js";
import type { StorageKey } from "../session/schema.js";

// Never contacted: like every stub, it is answered before the network. `.invalid` cannot resolve anyway.
const GO_BETWEEN = "https://psp.invalid";

/** An origin for a stub that belongs to no site. */
export const NEUTRAL_KEY: StorageKey = { origin: GO_BETWEEN };

/** The origins to nest, from the top page inwards, so that the innermost frame has this key. */
export function stubRoute({ origin, topLevelSite }: StorageKey): [string, ...string[]] {
  if (topLevelSite === undefined) return [origin];
  const [inner, top] = [new URL(origin), new URL(topLevelSite)];
  const sameSite = inner.protocol === top.protocol && isUnder(inner.hostname, top.hostname);
  // A site is partitioned under itself only when another site's frame lies between.
  return sameSite
    ? [topLevelSite, inner.protocol + GO_BETWEEN.slice("https:".length), origin]
    : [topLevelSite, origin];
}
