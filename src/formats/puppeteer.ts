import type { PSPCookie } from "../session/schema.js";
import { type CdpCookie, cdp, toCdpCookie } from "./cdp.js";
import { cookiesHave, isCookieList, readDocument } from "./document.js";
import type { Format } from "./format.js";

/**
 * A cookie as Puppeteer takes it.
 * @example const cookies: PuppeteerCookie[] = pspToPuppeteer(session);
 */
export interface PuppeteerCookie extends Omit<CdpCookie, "partitionKey" | "sourcePort"> {
  partitionKey?: { sourceOrigin: string; hasCrossSiteAncestor: boolean };
}

function toPuppeteerCookie(cookie: PSPCookie): PuppeteerCookie {
  // `page.setCookie` adds the page's URL, which Chromium requires a source port to match.
  const { partitionKey: key, sourcePort: _, ...rest } = toCdpCookie(cookie);
  if (!key) return rest;
  return {
    ...rest,
    partitionKey: { sourceOrigin: key.topLevelSite, hasCrossSiteAncestor: key.hasCrossSiteAncestor },
  };
}

export const puppeteer: Format<PuppeteerCookie[]> = {
  name: "puppeteer",
  source: { type: "puppeteer", captureMethod: "cdp" },
  recognises: (input) =>
    isCookieList(input) && cookiesHave(input, "size", "session", "priority", "sourcescheme"),
  read: readDocument,
  holds: cdp.holds,
  write: ({ cookies }) => cookies.map(toPuppeteerCookie),
};
