import { isRecord } from "../base/json.js";
import { looseDate } from "../session/loose.js";
import { webOrigin } from "../session/storage-key.js";
import { readDocument } from "./document.js";
import type { Format } from "./format.js";
import { type NamedValue, webStorageOrigins } from "./origins.js";
import { type PlaywrightCookie, toPlaywrightCookie } from "./playwright-state.js";

/**
 * The file of Skyvern's `state save`.
 * @example const state: SkyvernState = pspToSkyvern(session);
 */
export interface SkyvernState {
  version: 1;
  url: string;
  timestamp: string;
  cookies: PlaywrightCookie[];
  local_storage: Record<string, string>;
  session_storage: Record<string, string>;
}

function flat(entries: NamedValue[] = []): Record<string, string> {
  return Object.fromEntries(entries.map(({ name, value }) => [name, value]));
}

/** The file of Skyvern's `state save`, which holds the storage of the one page at `url`. */
export const skyvern: Format<SkyvernState> = {
  name: "skyvern",
  source: { type: "manual", captureMethod: "storage-state" },
  recognises: (input) =>
    isRecord(input) && "url" in input && ("local_storage" in input || "session_storage" in input),
  read: (input, report, hints) => ({
    ...readDocument(input, report, hints),
    captured: isRecord(input) ? looseDate(input.timestamp) : undefined,
  }),
  holds: ["sameSite", "partitionedCookies", "localStorage", "sessionStorage"],
  write(state, _report, session) {
    const [storage] = webStorageOrigins(state);
    const page = state.tabs.find(({ url }) => webOrigin(url) === storage?.origin)?.url;
    const [first] = state.cookies;
    const cookieSite = first && `${first.secure ? "https" : "http"}://${first.domain.replace(/^\./, "")}/`;
    return {
      version: 1,
      url: page ?? storage?.origin ?? cookieSite ?? "",
      timestamp: session.timestamps.captured,
      cookies: state.cookies.map(toPlaywrightCookie),
      local_storage: flat(storage?.localStorage),
      session_storage: flat(storage?.sessionStorage),
    };
  },
};
