import { cookieId, cookieLabel, isSessionCookie } from "./cookies.js";
import { knownContext } from "./create.js";
import type { PSPCookie, PSPSession } from "./schema.js";
import { type StorageArea, stateOf } from "./state.js";
import { keyLabel } from "./storage-key.js";

export type ItemKind =
  | "cookie"
  | "localStorage"
  | "sessionStorage"
  | "database"
  | "record"
  | "cache"
  | "cacheEntry"
  | "file"
  | "serviceWorker"
  | "tab"
  | "passkey"
  | "context";

/** One piece of a session, split into what may be shown and what may not. */
export interface Item {
  kind: ItemKind;
  /** The same in two sessions for the same piece. It may hold a secret. */
  id: string;
  /** The domain, origin or partition that it belongs to. */
  place: string;
  name: string;
  /** Names it in a sentence. */
  label: string;
  /** Safe to show. */
  details: Record<string, unknown>;
  /** Shown only on request. */
  secret?: unknown;
}

/** A URL's query and fragment often carry tokens. */
export function withoutQuery(url: string): string {
  if (!URL.canParse(url)) return "(not a URL)";
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

export function* itemsOf(session: PSPSession): Generator<Item> {
  const { cookies, areas, tabs, passkeys } = stateOf(session);
  for (const cookie of cookies) {
    const place = cookie.partitionKey ? `${cookie.domain} under ${cookie.partitionKey}` : cookie.domain;
    const base = item("cookie", place, cookie.name, cookieDetails(cookie), cookie.value);
    yield { ...base, id: `cookie${cookieId(cookie)}`, label: cookieLabel(cookie) };
  }
  for (const area of areas) yield* areaItems(area);

  const seen = new Map<string, number>();
  for (const tab of tabs) {
    const address = withoutQuery(tab.url);
    const nth = (seen.get(address) ?? 0) + 1;
    seen.set(address, nth);
    const name = nth === 1 ? address : `${address} (${nth})`;
    yield { ...item("tab", "tabs", name, {}, tab.url), label: `tab ${name}` };
    for (const part of tab.sessionStorage) {
      for (const { key, value } of part.entries) {
        yield item("sessionStorage", `${keyLabel(part)} in tab ${name}`, key, {}, value);
      }
    }
  }
  for (const { rpId, credentialId, signCount, privateKey } of passkeys) {
    yield item("passkey", rpId, credentialId, { signCount }, privateKey);
  }
  for (const [name, value] of Object.entries(knownContext(session))) {
    const [details, secret] = name === "geolocation" ? [{}, value] : [{ value }, undefined];
    yield item("context", "the browser", name, details, secret);
  }
}

function* areaItems(area: StorageArea): Generator<Item> {
  const place = keyLabel(area);
  for (const { key, value } of area.localStorage) yield item("localStorage", place, key, {}, value);
  for (const { name, version, objectStores } of area.indexedDB) {
    const stores = objectStores.map(({ records: _, ...store }) => ({
      ...store,
      nextKey: area.keyCounters.find((counter) => counter.database === name && counter.store === store.name)
        ?.next,
    }));
    yield item("database", place, name, { version, stores });
    for (const store of objectStores) {
      for (const { key, value } of store.records) {
        // A record's key may be the token itself, so only its store is named.
        yield item("record", place, `${name}/${store.name}`, {}, { key, value }, [name, store.name, key]);
      }
    }
  }
  for (const { name, entries } of area.cacheStorage) {
    yield item("cache", place, name, {});
    for (const entry of entries) yield item("cacheEntry", place, name, {}, entry, [name, entry.request]);
  }
  for (const { path, type, base64 } of area.opfs) yield item("file", place, path, { type }, base64);
  for (const { scope, scriptURL } of area.serviceWorkers)
    yield item("serviceWorker", place, scope, {}, scriptURL);
}

function item(
  kind: ItemKind,
  place: string,
  name: string,
  details: Item["details"],
  secret?: unknown,
  identity: unknown = name,
): Item {
  const label = `${kind} ${JSON.stringify(name)} of ${place}`;
  return { kind, id: JSON.stringify([kind, place, identity]), place, name, label, details, secret };
}

function cookieDetails(cookie: PSPCookie): Item["details"] {
  return {
    path: cookie.path,
    expires: isSessionCookie(cookie) ? -1 : Math.floor(cookie.expires ?? -1),
    httpOnly: cookie.httpOnly,
    secure: cookie.secure,
    sameSite: cookie.sameSiteUnspecified ? "unspecified" : cookie.sameSite,
    priority: cookie.priority ?? "Medium",
  };
}
