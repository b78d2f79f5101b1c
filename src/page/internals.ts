import type { SiteGroup } from "./api.js";

// These run in Chromium's own pages, whose interfaces are private and may change in any release.

/** In chrome://settings: the origins with localStorage or permissions, partitioned ones too. */
export async function listSites(): Promise<SiteGroup[]> {
  const bridge = "chrome://resources/js/cr.js";
  const { addWebUiListener, sendWithPromise } = await import(bridge);
  const listed = new Promise<SiteGroup[]>((resolve) => addWebUiListener("onStorageListFetched", resolve));
  await sendWithPromise("getAllSites");
  return listed;
}

/** In chrome://quota-internals: the storage keys with IndexedDB, caches, files or workers. */
export async function listBuckets(): Promise<string[]> {
  const proxy = "chrome://quota-internals/quota_internals_browser_proxy.js";
  const { QuotaInternalsBrowserProxy } = await import(proxy);
  const quota = QuotaInternalsBrowserProxy.getInstance();
  // Until something has opened its index, a browser that has just started gives an empty table.
  await quota.getGlobalUsage();
  const { entries } = await quota.retrieveBucketsTable();
  return entries.map(({ storageKey }: { storageKey: string }) => storageKey);
}
