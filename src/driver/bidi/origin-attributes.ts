import type { StorageKey } from "../../session/schema.js";
import { webOrigin } from "../../session/storage-key.js";

/** A storage key and the number of its container. The default container is 0. */
export interface ContainedKey {
  key: StorageKey;
  container: number;
}

/** The top-level site in Firefox's name for a partition: `(https,example.com[,PORT][,f])`. */
export function partitionSite(partitionKey: string): string | undefined {
  const [, scheme, host] = /^\((https?),([^,)]+)(?:,\d+)?(?:,f)?\)$/.exec(partitionKey) ?? [];
  return scheme && webOrigin(`${scheme}://${host}`);
}

/**
 * Reads `ORIGIN^name=value&...`, as Firefox names storage. Undefined for what is not a website's
 * lasting storage, such as an extension's or a private window's.
 */
export function parseOrigin(text: string): ContainedKey | undefined {
  const [url = "", suffix] = text.split("^");
  const origin = webOrigin(url);
  const { userContextId = "0", partitionKey, ...others } = Object.fromEntries(new URLSearchParams(suffix));
  if (!origin || Object.keys(others).length > 0) return undefined;
  const container = Number(userContextId);
  if (!partitionKey) return { key: { origin }, container };
  const top = partitionSite(partitionKey);
  return top ? { key: { origin, topLevelSite: top }, container } : undefined;
}

/** A folder of `storage/default` is named for its origin, with `+` for each colon and slash. */
export function parseStorageFolder(name: string): ContainedKey | undefined {
  return parseOrigin(name.replace("+++", "://").replace(/^[^^]*/, (url) => url.replaceAll("+", ":")));
}
