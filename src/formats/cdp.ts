import { defined } from "../base/json.js";
import { hasCrossSiteAncestor } from "../session/cookies.js";
import type { PSPCookie } from "../session/schema.js";
import { type CommonCookie, commonFields, statedExpiry, statedSameSite } from "./cookie-fields.js";
import { isStateDocument, readDocument } from "./document.js";
import type { Format } from "./format.js";

/**
 * A cookie as the Chrome DevTools Protocol takes it.
 * @example const cookies: CdpCookie[] = pspToCDP(session);
 */
export interface CdpCookie extends CommonCookie, Pick<PSPCookie, "priority" | "sourceScheme" | "sourcePort"> {
  expires: number;
  sameSite?: PSPCookie["sameSite"];
  partitionKey?: { topLevelSite: string; hasCrossSiteAncestor: boolean };
}

export function toCdpCookie(cookie: PSPCookie): CdpCookie {
  // Chromium reports this pair for a Secure cookie from http://localhost, yet refuses to set it.
  const settable = !(cookie.secure && cookie.sourceScheme === "NonSecure");
  return defined({
    ...commonFields(cookie),
    expires: statedExpiry(cookie) ?? -1,
    sameSite: statedSameSite(cookie),
    priority: cookie.priority,
    sourceScheme: settable ? cookie.sourceScheme : undefined,
    sourcePort: settable ? cookie.sourcePort : undefined,
    partitionKey: cookie.partitionKey
      ? { topLevelSite: cookie.partitionKey, hasCrossSiteAncestor: hasCrossSiteAncestor(cookie) }
      : undefined,
  });
}

/** The result of `Storage.getCookies`, and the parameters of `Storage.setCookies`. */
export const cdp: Format<{ cookies: CdpCookie[] }> = {
  name: "cdp",
  source: { type: "chrome", captureMethod: "cdp" },
  recognises: isStateDocument,
  read: readDocument,
  holds: ["sameSite", "unspecifiedSameSite", "priority", "partitionedCookies"],
  write: ({ cookies }) => ({ cookies: cookies.map(toCdpCookie) }),
};
