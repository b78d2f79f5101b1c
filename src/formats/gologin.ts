import { defined } from "../base/json.js";
import { fieldsOf, textOf } from "../session/loose.js";
import type { PSPBrowserContext } from "../session/schema.js";
import { cookiesHave, isCookieList, isStateDocument, readDocument } from "./document.js";
import type { Reader } from "./format.js";

/** The browser context that a GoLogin profile describes. */
export function gologinContext(profile: unknown): Partial<PSPBrowserContext> {
  const top = fieldsOf(profile);
  const navigator = fieldsOf(top("navigator"));
  const text = (name: string): string | undefined => textOf(navigator(name) ?? top(name));
  const size = /^(\d{1,5})x(\d{1,5})$/.exec(text("resolution") ?? "");
  const place = fieldsOf(top("geolocation"));
  const [latitude, longitude, accuracy] = [place("latitude"), place("longitude"), place("accuracy")];
  // A profile that takes its location from its IP address stores zeros.
  const located = typeof latitude === "number" && typeof longitude === "number" && (latitude || longitude);
  return defined({
    userAgent: text("useragent"),
    viewport: size ? { width: Number(size[1]), height: Number(size[2]) } : undefined,
    locale: textOf(text("language")?.split(/[,;]/)[0]),
    timezoneId: text("timezone") ?? textOf(fieldsOf(top("timezone"))("timezone", "id")),
    geolocation: located
      ? defined({ latitude, longitude, accuracy: typeof accuracy === "number" ? accuracy : undefined })
      : undefined,
  });
}

/** A profile's cookie list, or the profile itself with `cookies` added. */
export const gologin: Reader = {
  name: "gologin",
  source: { type: "gologin", captureMethod: "api" },
  recognises: (input) =>
    isStateDocument(input)
      ? fieldsOf(input)("navigator") !== undefined
      : isCookieList(input) && cookiesHave(input, "creationdate") && cookiesHave(input, "url"),
  read(input, report, hints) {
    const profile = isStateDocument(input) ? input : {};
    const name = textOf(fieldsOf(profile)("name"));
    return { ...readDocument(input, report, hints), name, context: gologinContext(profile) };
  },
};
