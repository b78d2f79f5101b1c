import { hasCode } from "../../base/errors.js";
import type { SiteGroup } from "../../page/api.js";
import type { StorageKey } from "../../session/schema.js";
import { webOrigin } from "../../session/storage-key.js";
import type { KeyListing } from "../driver.js";
import type { Frame } from "../frame.js";
import { installFrame } from "./frames.js";
import type { OwnPages } from "./pages.js";
import { parseStorageKey } from "./storage-key.js";

const LIST_TIMEOUT_MS = 30_000;

// The first of each is a plain resource with the same powers as the page, and quicker to load.
const QUOTA_PAGES = ["chrome://quota-internals/quota_internals_browser_proxy.js", "chrome://quota-internals"];
const SETTINGS_PAGES = ["chrome://settings/strings.m.js", "chrome://settings/content/all"];

/**
 * CDP cannot list origins, but two of the browser's own pages together can. The settings page
 * knows only the default context.
 */
export async function listStorageKeys(pages: OwnPages, defaultContext: boolean): Promise<KeyListing> {
  const [buckets, groups] = await Promise.all([
    ask(pages, "hidden", QUOTA_PAGES, (frame) => frame.call("listBuckets")),
    // In a hidden page, the settings page crashes the whole browser.
    defaultContext ? ask(pages, "background", SETTINGS_PAGES, (frame) => frame.call("listSites")) : undefined,
  ]);
  // An empty bucket counts too: after a restart, a database that is not yet open has no size.
  const bucketKeys = (buckets ?? []).flatMap((text) => parseStorageKey(text) ?? []);
  return {
    keys: [...bucketKeys, ...(groups ?? []).flatMap(keysOfGroup)],
    bucketKeys: defaultContext && buckets ? bucketKeys : undefined,
    complete: buckets !== undefined && groups !== undefined,
  };
}

/** Undefined when none of the pages answers, as after a change in the browser. */
async function ask<T>(
  pages: OwnPages,
  kind: "hidden" | "background",
  urls: string[],
  question: (frame: Frame) => Promise<T>,
): Promise<T | undefined> {
  const { session, close } = await pages.open(kind);
  try {
    for (const url of urls) {
      try {
        if ((await session.send("Page.navigate", { url })).errorText) continue;
        // Edge and Brave serve these pages under a scheme of their own.
        const { result } = await session.send("Runtime.evaluate", { expression: "location.origin" });
        return await question(await installFrame({ session }, result.value, LIST_TIMEOUT_MS));
      } catch (error) {
        if (!hasCode(error, "browser_error", "timeout")) throw error;
      }
    }
    return undefined;
  } finally {
    await close();
  }
}

function keysOfGroup({ groupingKey, origins }: SiteGroup): StorageKey[] {
  const name = groupingKey.slice(groupingKey.indexOf(":") + 1);
  const site = groupingKey.startsWith("etld:") ? name : URL.canParse(name) && new URL(name).hostname;
  const ownSchemes = origins.filter((item) => !item.isPartitioned).map(({ origin }) => origin.split(":")[0]);
  return origins.flatMap(({ origin: url, isPartitioned, usage, hasPermissionSettings }): StorageKey[] => {
    const origin = webOrigin(url);
    if (!origin || !(usage > 0 || hasPermissionSettings)) return [];
    if (!isPartitioned) return [{ origin }];
    // The page does not give the top-level site's scheme, so each likely one is tried.
    const https = origin.startsWith("https:");
    const alsoHttp = ownSchemes.includes("http") || !ownSchemes.includes("https");
    const local = /(^|\.)localhost$|^127\.|^\[::1\]$/.test(new URL(origin).hostname);
    const schemes = https
      ? ["https", alsoHttp && "http"]
      : ["http", local && ownSchemes.includes("https") && "https"];
    return schemes.flatMap((scheme) =>
      scheme && site ? { origin, topLevelSite: `${scheme}://${site}` } : [],
    );
  });
}
