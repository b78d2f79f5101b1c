import { fieldsOf, listOf } from "../session/loose.js";
import { type CdpCookie, cdp, toCdpCookie } from "./cdp.js";
import { cookiesHave, readDocument } from "./document.js";
import type { Format } from "./format.js";
import { type WebStorageOrigin, webStorageOrigins } from "./origins.js";

/**
 * Browser-Use's `storage_state`.
 * @example const state: BrowserUseState = pspToBrowserUse(session);
 */
export interface BrowserUseState {
  cookies: CdpCookie[];
  origins: WebStorageOrigin[];
}

/** Playwright's layout, with CDP's cookies and with sessionStorage. */
export const browserUse: Format<BrowserUseState> = {
  name: "browser-use",
  source: { type: "manual", captureMethod: "storage-state" },
  recognises(input) {
    const origins = fieldsOf(input)("origins");
    const hasTabs = listOf(origins).some((origin) => fieldsOf(origin)("sessionstorage") !== undefined);
    return origins !== undefined && (hasTabs || cookiesHave(input, "size", "priority", "sourcescheme"));
  },
  read: readDocument,
  holds: [...cdp.holds, "localStorage", "sessionStorage", "manyOrigins"],
  write: (state) => ({ cookies: state.cookies.map(toCdpCookie), origins: webStorageOrigins(state) }),
};
