import type { StorageKey } from "./schema.js";

/** The origin of an http or https URL. PSP opens no other kind, so a file cannot reach the disk. */
export function webOrigin(url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { protocol, origin } = new URL(url);
  return protocol === "http:" || protocol === "https:" ? origin : undefined;
}

/** The key alone, without the other fields of whatever carries it. */
export function keyOf({ origin, topLevelSite }: StorageKey): StorageKey {
  return topLevelSite === undefined ? { origin } : { origin, topLevelSite };
}

/** A key as people read it. It also serves as the key's identity. */
export function keyLabel({ origin, topLevelSite }: StorageKey): string {
  return topLevelSite === undefined ? origin : `${origin} under ${topLevelSite}`;
}

/** The key as a browser writes it, or undefined when it is not a web origin. */
export function normalKey(key: StorageKey): StorageKey | undefined {
  const origin = webOrigin(key.origin);
  if (key.topLevelSite === undefined) return origin ? { origin } : undefined;
  const topLevelSite = webOrigin(key.topLevelSite);
  return origin && topLevelSite ? { origin, topLevelSite } : undefined;
}

/** Without repeats, and in an order that keeps captures of the same state equal. */
export function uniqueKeys(keys: Iterable<StorageKey>): StorageKey[] {
  const byLabel = new Map([...keys].map((key) => [keyLabel(key), keyOf(key)]));
  return [...byLabel].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, key]) => key);
}
