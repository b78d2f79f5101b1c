import type { LoginSetup } from "../contract/setup.js";
import type { TabStorage } from "../driver/cdp/tab-storage.js";
import type { WatchedTab } from "../driver/cdp/watch-tabs.js";
import type { PSPTab } from "../session/schema.js";
import { siteOf } from "../session/site.js";
import { webOrigin } from "../session/storage-key.js";

/** A tab that belongs to the session, whether or not it is open now. */
export interface SessionTab {
  url: string;
  storage: TabStorage;
}

/** The origins that the login is for. */
export function homeOrigins({ loginUrl, probes }: LoginSetup): string[] {
  return [loginUrl, ...probes.map(({ url }) => url)].flatMap((url) => webOrigin(url ?? "") ?? []);
}

/**
 * The session's own tabs, and one more for each other origin that has sessionStorage: in a tab that
 * shows it now or, for the `home` origins, in one that did. A new tab knows nothing of the login in
 * another, so it never displaces one that holds anything.
 */
export function sessionTabs(own: SessionTab[], watched: WatchedTab[], home: string[]): SessionTab[] {
  const held = [...own];
  const newestFirst = watched.filter((tab) => !own.some(({ storage }) => storage === tab.storage)).reverse();
  const showing = newestFirst.flatMap((tab) => (tab.open ? pagesOf(tab).slice(-1) : []));
  const left = newestFirst.flatMap(pagesOf).filter(({ url }) => home.includes(webOrigin(url) ?? ""));
  for (const tab of [...showing, ...left]) {
    if (holdsItems(tab) && !held.some((other) => sameOrigin(other, tab) && holdsItems(other))) held.push(tab);
  }
  return held;
}

/** A stored tab that was emptied gives way to the one that took over its origin. */
export function storedTabs(held: SessionTab[]): PSPTab[] {
  return held
    .filter((tab) => holdsItems(tab) || !held.some((other) => sameOrigin(other, tab) && holdsItems(other)))
    .map((tab) => ({ url: tab.url, sessionStorage: partsOf(tab) }));
}

export function holdsItems(tab: SessionTab): boolean {
  return partsOf(tab).length > 0;
}

/** What the tab's page and its frames can reach, without what other sites left in the same tab. */
function partsOf({ url, storage }: SessionTab): PSPTab["sessionStorage"] {
  const site = siteOf(webOrigin(url) ?? url);
  return storage.parts().filter(({ origin, topLevelSite }) => (topLevelSite ?? siteOf(origin)) === site);
}

function pagesOf({ pages, storage }: WatchedTab): SessionTab[] {
  return [...pages.values()].map((url) => ({ url, storage }));
}

function sameOrigin(a: SessionTab, b: SessionTab): boolean {
  return webOrigin(a.url) === webOrigin(b.url);
}
