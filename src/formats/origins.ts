import type { PSPStorageEntry } from "../session/schema.js";
import type { State } from "../session/state.js";

export interface NamedValue {
  name: string;
  value: string;
}

export interface WebStorageOrigin {
  origin: string;
  localStorage: NamedValue[];
  sessionStorage: NamedValue[];
}

export function namedValues(entries: PSPStorageEntry[]): NamedValue[] {
  return entries.map(({ key, value }) => ({ name: key, value }));
}

/** Each origin of a fitted state with both its kinds of web storage. */
export function webStorageOrigins({ areas, tabs }: State): WebStorageOrigin[] {
  const origins = new Map<string, WebStorageOrigin>();
  for (const { origin, localStorage } of areas) {
    origins.set(origin, { origin, localStorage: namedValues(localStorage), sessionStorage: [] });
  }
  for (const { origin, entries } of tabs.flatMap((tab) => tab.sessionStorage)) {
    const localStorage = origins.get(origin)?.localStorage ?? [];
    origins.set(origin, { origin, localStorage, sessionStorage: namedValues(entries) });
  }
  return [...origins.values()];
}
