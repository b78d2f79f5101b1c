import { defined } from "../base/json.js";
import type { Report } from "../base/report.js";
import type { SessionStore, StoredWorker } from "../browsers/profiles/firefox-files.js";
import { parseOrigin, partitionSite } from "../driver/bidi/origin-attributes.js";
import { cookieId, cookieLabel } from "../session/cookies.js";
import type { PSPCookie, PSPTab, StorageKey } from "../session/schema.js";
import type { Scope } from "../session/scope.js";
import { emptyArea, type State } from "../session/state.js";
import { keyLabel, webOrigin } from "../session/storage-key.js";

/** The part of a profile that was asked for. */
export interface Selection {
  container: number;
  scope: Scope;
  hasKey(key: StorageKey): boolean;
}

const SAME_SITE: Record<number, PSPCookie["sameSite"]> = { 0: "None", 1: "Lax", 2: "Strict" };

/** Adds the session cookies, which Firefox keeps out of its cookie database. */
export function addSessionCookies(
  state: State,
  store: SessionStore,
  wanted: Selection,
  report: Report,
): void {
  const held = new Set(state.cookies.map(cookieId));
  for (const { host, name, value, path, secure, httponly, originAttributes, ...stored } of store.cookies) {
    const { userContextId, partitionKey, firstPartyDomain } = originAttributes;
    // Before version 140, 0 also stood for a cookie with no SameSite.
    const sameSite = stored.sameSite === 0 && !secure ? undefined : SAME_SITE[stored.sameSite];
    const cookie: PSPCookie = defined({
      ...{ name, value, domain: host, path },
      ...{ expires: -1, httpOnly: httponly, secure, sameSite: sameSite ?? "Lax" },
      sameSiteUnspecified: sameSite ? undefined : true,
      partitionKey: partitionSite(partitionKey),
      hasCrossSiteAncestor: partitionKey.endsWith(",f)") || undefined,
    });
    if (userContextId !== wanted.container || !host || !wanted.scope.hasCookie(cookie)) continue;
    if (firstPartyDomain || (partitionKey && !cookie.partitionKey)) {
      const reason = "It belongs to a kind of partition that only Firefox has.";
      report.losses.push({ code: "partition_unsupported", subject: cookieLabel(cookie), reason });
    } else if (!held.has(cookieId(cookie))) {
      state.cookies.push(cookie);
    }
  }
}

export function storedTabs(store: SessionStore, wanted: Selection): PSPTab[] {
  const tabs = store.windows.flatMap((window) => window.tabs);
  return tabs.flatMap(({ entries, index = entries.length, userContextId, storage }) => {
    const url = entries[index - 1]?.url ?? "";
    const origin = webOrigin(url);
    if (userContextId !== wanted.container || !origin || !wanted.hasKey({ origin })) return [];
    const sessionStorage = Object.entries(storage ?? {}).flatMap(([name, values]) => {
      const key = parseOrigin(name)?.key;
      const entries = Object.entries(values).map(([key, value]) => ({ key, value }));
      return key && wanted.hasKey(key) && entries.length > 0 ? { ...key, entries } : [];
    });
    return { url, sessionStorage };
  });
}

export function addWorkers(state: State, workers: StoredWorker[], wanted: Selection, report: Report): void {
  for (const { suffix, ...worker } of workers) {
    if (!URL.canParse(worker.scope) || !URL.canParse(worker.scriptURL)) {
      const reason = "Its entry in the profile's serviceworker.txt is not in a known form.";
      report.losses.push({ code: "not_captured", subject: "a service worker", reason });
      continue;
    }
    const { key, container } = parseOrigin(new URL(worker.scope).origin + suffix) ?? {};
    if (!key || container !== wanted.container || !wanted.hasKey(key)) continue;
    const area = state.areas.find((other) => keyLabel(other) === keyLabel(key)) ?? emptyArea(key);
    if (!state.areas.includes(area)) state.areas.push(area);
    area.serviceWorkers.push(
      defined({ origin: key.origin, registrationId: worker.scope, state: "activated" as const, ...worker }),
    );
  }
}
