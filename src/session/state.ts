import { defined } from "../base/json.js";
import { type Counts, emptyCounts } from "../base/report.js";
import {
  EXTENSIONS_VERSION,
  type PSPCache,
  type PSPCookie,
  type PSPFile,
  type PSPIndexedDB,
  type PSPKeyCounter,
  type PSPOrigin,
  type PSPPasskey,
  type PSPServiceWorker,
  type PSPSession,
  type PSPStorageEntry,
  type PSPTab,
  STORAGE_KINDS,
  type StorageKey,
} from "./schema.js";
import { keyLabel, keyOf } from "./storage-key.js";

/** All that one origin, or one partition of it, stores. */
export interface StorageArea extends StorageKey {
  localStorage: PSPStorageEntry[];
  indexedDB: PSPIndexedDB[];
  keyCounters: PSPKeyCounter[];
  cacheStorage: PSPCache[];
  opfs: PSPFile[];
  serviceWorkers: PSPServiceWorker[];
}

/**
 * A session's state in one regular shape. The file spreads it over the spec's fields and
 * `extensions`; only this module knows where each part goes.
 */
export interface State {
  cookies: PSPCookie[];
  areas: StorageArea[];
  tabs: PSPTab[];
  passkeys: PSPPasskey[];
}

export function emptyState(): State {
  return { cookies: [], areas: [], tabs: [], passkeys: [] };
}

export function emptyArea(key: StorageKey): StorageArea {
  return {
    ...keyOf(key),
    localStorage: [],
    indexedDB: [],
    keyCounters: [],
    cacheStorage: [],
    opfs: [],
    serviceWorkers: [],
  };
}

export function holdsData(area: StorageArea): boolean {
  return STORAGE_KINDS.some((kind) => area[kind].length > 0);
}

/** The parts are shared with the session, not copied: change neither in place. */
export function stateOf(session: PSPSession): State {
  const areas = new Map<string, StorageArea>();
  const add = (key: StorageKey, part: Partial<StorageArea>): void => {
    const area = areas.get(keyLabel(key)) ?? emptyArea(key);
    areas.set(keyLabel(key), area);
    for (const kind of [...STORAGE_KINDS, "keyCounters"] as const) {
      for (const item of part[kind] ?? []) (area[kind] as unknown[]).push(item);
    }
  };
  for (const { origin, localStorage } of session.origins) add({ origin }, { localStorage });
  for (const database of session.indexedDB ?? []) add({ origin: database.origin }, { indexedDB: [database] });
  for (const worker of session.serviceWorkers ?? [])
    add({ origin: worker.origin }, { serviceWorkers: [worker] });
  for (const extra of session.extensions?.storage ?? []) add(extra, extra);

  const tabs = [...(session.extensions?.tabs ?? [])];
  const inTabs = new Set(tabs.flatMap((tab) => tab.sessionStorage.map(keyLabel)));
  for (const { origin, sessionStorage: entries } of session.origins) {
    // The spec's sessionStorage belongs to no tab, so it gets one at the origin's root.
    if (entries?.length && !inTabs.has(origin))
      tabs.push({ url: origin, sessionStorage: [{ origin, entries }] });
  }
  return {
    cookies: session.cookies,
    areas: [...areas.values()].filter(holdsData),
    tabs,
    passkeys: session.extensions?.passkeys ?? [],
  };
}

/** A copy of `session` that holds `state` instead. Its other fields, known or not, are kept. */
export function withState(session: PSPSession, state: State): PSPSession {
  const firstParty = state.areas.filter((area) => area.topLevelSite === undefined);
  const storage = state.areas.flatMap((area) => {
    const partitioned = area.topLevelSite !== undefined;
    const parts = defined({
      localStorage: partitioned ? nonEmpty(area.localStorage) : undefined,
      indexedDB: partitioned ? nonEmpty(area.indexedDB) : undefined,
      serviceWorkers: partitioned ? nonEmpty(area.serviceWorkers) : undefined,
      keyCounters: nonEmpty(area.keyCounters),
      cacheStorage: nonEmpty(area.cacheStorage),
      opfs: nonEmpty(area.opfs),
    });
    return Object.keys(parts).length > 0 ? { ...keyOf(area), ...parts } : [];
  });
  const extensions = defined({
    version: EXTENSIONS_VERSION as typeof EXTENSIONS_VERSION,
    ...session.extensions,
    storage: nonEmpty(storage),
    tabs: nonEmpty(state.tabs),
    passkeys: nonEmpty(state.passkeys),
  });
  return defined({
    ...session,
    cookies: state.cookies,
    origins: specOrigins(session.origins, firstParty, state.tabs),
    indexedDB: nonEmpty(firstParty.flatMap((area) => area.indexedDB)),
    serviceWorkers: nonEmpty(firstParty.flatMap((area) => area.serviceWorkers)),
    checksum: undefined,
    extensions: Object.keys(extensions).length > 1 ? extensions : undefined,
  });
}

/** Readers that know only the spec get each origin's sessionStorage from the first tab that has it. */
function specOrigins(before: PSPOrigin[], areas: StorageArea[], tabs: PSPTab[]): PSPOrigin[] {
  const earlier = new Map(before.map((item) => [item.origin, item]));
  const origins = new Map<string, PSPOrigin>();
  const start = (origin: string, localStorage: PSPStorageEntry[]): PSPOrigin =>
    defined({ ...earlier.get(origin), origin, localStorage, sessionStorage: undefined });
  for (const { origin, localStorage } of areas) {
    if (localStorage.length > 0) origins.set(origin, start(origin, localStorage));
  }
  for (const { origin, topLevelSite, entries } of tabs.flatMap((tab) => tab.sessionStorage)) {
    if (topLevelSite !== undefined || entries.length === 0) continue;
    const item = origins.get(origin) ?? start(origin, []);
    item.sessionStorage ??= entries;
    origins.set(origin, item);
  }
  return [...origins.values()];
}

export function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function countState({ cookies, areas, tabs, passkeys }: State): Counts {
  const counts = { ...emptyCounts(), cookies: cookies.length, tabs: tabs.length, passkeys: passkeys.length };
  for (const area of areas.filter(holdsData)) {
    counts.origins += 1;
    counts.localStorage += area.localStorage.length;
    counts.databases += area.indexedDB.length;
    counts.files += area.opfs.filter((file) => file.type === "file").length;
    counts.serviceWorkers += area.serviceWorkers.length;
    for (const store of area.indexedDB.flatMap((db) => db.objectStores))
      counts.records += store.records.length;
    for (const cache of area.cacheStorage) counts.cacheEntries += cache.entries.length;
  }
  for (const { entries } of tabs.flatMap((tab) => tab.sessionStorage))
    counts.sessionStorage += entries.length;
  return counts;
}
