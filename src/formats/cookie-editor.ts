import { defined } from "../base/json.js";
import { isSessionCookie } from "../session/cookies.js";
import type { PSPCookie } from "../session/schema.js";
import { commonFields, statedExpiry } from "./cookie-fields.js";
import { cookiesHave, isCookieList, readDocument } from "./document.js";
import type { Format } from "./format.js";

const SAME_SITE = { Strict: "strict", Lax: "lax", None: "no_restriction" } as const;

function toExtensionCookie(cookie: PSPCookie): object {
  return defined({
    ...commonFields(cookie),
    hostOnly: !cookie.domain.startsWith("."),
    session: isSessionCookie(cookie),
    expirationDate: statedExpiry(cookie),
    sameSite: cookie.sameSiteUnspecified ? null : SAME_SITE[cookie.sameSite],
    storeId: null,
  });
}

/** The export of Cookie-Editor, EditThisCookie and other extensions built on `chrome.cookies`. */
export const cookieEditor: Format<object[]> = {
  name: "cookie-editor",
  source: { type: "manual", captureMethod: "manual" },
  recognises: (input) => isCookieList(input) && cookiesHave(input, "hostonly", "expirationdate", "storeid"),
  read: readDocument,
  holds: ["sameSite", "unspecifiedSameSite"],
  write: ({ cookies }) => cookies.map(toExtensionCookie),
};
