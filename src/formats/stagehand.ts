import { isCookieList, readDocument } from "./document.js";
import type { Format } from "./format.js";
import { type PlaywrightCookie, toPlaywrightCookie } from "./playwright-state.js";

/**
 * A cookie as Stagehand takes it.
 * @example const cookies: StagehandCookie[] = pspToStagehand(session);
 */
export type StagehandCookie = Omit<PlaywrightCookie, "partitionKey" | "_crHasCrossSiteAncestor">;

/** The list of `context.cookies()` and `context.addCookies()`, whose schema refuses any other field. */
export const stagehand: Format<StagehandCookie[]> = {
  name: "stagehand",
  source: { type: "manual", captureMethod: "api" },
  recognises: isCookieList,
  read: readDocument,
  holds: ["sameSite"],
  write: ({ cookies }) => cookies.map(toPlaywrightCookie),
};
