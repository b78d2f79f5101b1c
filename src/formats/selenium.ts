import { defined } from "../base/json.js";
import type { PSPCookie } from "../session/schema.js";
import { type CommonCookie, commonFields, statedExpiry, statedSameSite } from "./cookie-fields.js";
import { cookiesHave, isCookieList, readDocument } from "./document.js";
import type { Format } from "./format.js";

/**
 * A cookie as Selenium takes it.
 * @example const cookies: SeleniumCookie[] = pspToSelenium(session);
 */
export interface SeleniumCookie extends CommonCookie {
  /** Whole seconds. A session cookie has none. */
  expiry?: number;
  sameSite?: PSPCookie["sameSite"];
}

function toSeleniumCookie(cookie: PSPCookie): SeleniumCookie {
  const expires = statedExpiry(cookie);
  return defined({
    ...commonFields(cookie),
    expiry: expires && Math.floor(expires),
    sameSite: statedSameSite(cookie),
  });
}

export const selenium: Format<SeleniumCookie[]> = {
  name: "selenium",
  source: { type: "manual", captureMethod: "api" },
  recognises: (input) => isCookieList(input) && !cookiesHave(input, "expires"),
  read: readDocument,
  holds: ["sameSite", "unspecifiedSameSite"],
  refuses: ({ name }) => (name === "" ? "WebDriver refuses a cookie with no name." : undefined),
  write: ({ cookies }) => cookies.map(toSeleniumCookie),
};
