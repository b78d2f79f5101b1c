import { isRecord } from "../base/json.js";
import { addLoss, type Fields, fieldsOf, listOf, looseDate, looseSeconds, textOf } from "../session/loose.js";
import { emptyState } from "../session/state.js";
import { webOrigin } from "../session/storage-key.js";
import type { Reader } from "./format.js";
import { ReplayJar } from "./har-jar.js";
import { cookiePairs, reportAuthorizationLoss, splitPair } from "./headers.js";

function entriesOf(input: unknown): unknown {
  return fieldsOf(fieldsOf(input)("log"))("entries");
}

/** Some recorders join repeated headers with line breaks. */
function headerValues(message: Fields, name: string): string[] {
  return listOf(message("headers"))
    .map(fieldsOf)
    .filter((header) => textOf(header("name"))?.toLowerCase() === name)
    .flatMap((header) => textOf(header("value"))?.split(/\r?\n/) ?? []);
}

/** A Set-Cookie header in the shape of a HAR's own cookie. A browser ignores what it cannot parse. */
function parseSetCookie(header: string): Record<string, unknown> {
  const [first = "", ...attributes] = header.split(";");
  const record: Record<string, unknown> = { ...splitPair(first) };
  for (const attribute of attributes) {
    const { name, value } = splitPair(attribute.includes("=") ? attribute : `${attribute}=`);
    const key = name.toLowerCase();
    if (["secure", "httponly", "partitioned"].includes(key)) record[key] = true;
    else if (["domain", "path", "priority"].includes(key)) record[key] = value;
    else if (key === "samesite" && /^(strict|lax|none)$/i.test(value)) record[key] = value;
    else if (key === "max-age" && /^-?\d+$/.test(value)) record.maxAge = Number(value);
    else if (key === "expires" && /[a-z]/i.test(value)) record[key] = expiresAt(value);
  }
  return record;
}

/** In a header, every date up to 1970 deletes the cookie; none marks a session cookie. */
function expiresAt(text: string): number | undefined {
  const seconds = looseSeconds(text);
  return seconds === undefined ? undefined : Math.max(seconds, 1);
}

/** A recorder may join repeated headers with commas. The comma in a date is followed by no name and equals sign. */
function setCookies(response: Fields): string[] {
  return headerValues(response, "set-cookie").flatMap((header) =>
    header.split(/, (?<=;[^;]*)(?=[^\s=;,]+=)/),
  );
}

/** Firefox decodes the values in the list, so the header's own text wins. */
function sentCookies(request: Fields): unknown[] {
  const raw = headerValues(request, "cookie").flatMap(cookiePairs);
  const listed = listOf(request("cookies"));
  // Chrome's list is exact, and gives the attributes too.
  const described = listed.some((cookie) => textOf(fieldsOf(cookie)("domain")));
  return described || raw.length === 0 ? listed : raw;
}

/** A recording of traffic. Its cookies are replayed in time order, as the browser received them. */
export const har: Reader = {
  name: "har",
  source: { type: "manual", captureMethod: "manual" },
  recognises: (input) => typeof entriesOf(input) === "object",
  read(input, report) {
    const jar = new ReplayJar(report);
    const events: { at: number; apply(): void }[] = [];
    let userAgent: string | undefined;
    const entries = listOf(entriesOf(input));
    const startOf = (entry: unknown): number | undefined => looseSeconds(fieldsOf(entry)("starteddatetime"));
    // An entry with no time follows the one before it. Max-Age needs some time to count from.
    let started = entries.map(startOf).find((time) => time !== undefined) ?? Date.now() / 1000;
    entries.forEach((given, index) => {
      const entry = fieldsOf(given);
      const [request, response] = [fieldsOf(entry("request")), fieldsOf(entry("response"))];
      const place = `entry ${index + 1}`;
      const address = textOf(request("url"))?.replace(/^ws/, "http") ?? "";
      if (!URL.canParse(address)) addLoss(report, "record_invalid", place, "It has no request with a URL.");
      if (!webOrigin(address)) return;
      const url = new URL(address);
      started = startOf(given) ?? started;
      userAgent = headerValues(request, "user-agent")[0] ?? userAgent;
      if (headerValues(request, "authorization").length > 0) reportAuthorizationLoss(report, url.host);

      // A response from the cache sets no cookies.
      if (textOf(entry("fromcache"))) return;
      events.push({ at: started, apply: () => jar.sent(sentCookies(request), url, place) });
      const headers = setCookies(response);
      const received =
        headers.length > 0 ? headers.map(parseSetCookie) : listOf(response("cookies")).filter(isRecord);
      // A request that left before this reply's headers came back still carries the older value.
      const [total, body] = [entry("time"), fieldsOf(entry("timings"))("receive")].map(milliseconds);
      const at = started + Math.max((total ?? 0) - (body ?? 0), 0) / 1000;
      events.push({ at, apply: () => jar.received(received, url, at, place) });
    });
    events.sort((a, b) => a.at - b.at);
    for (const event of events) event.apply();
    const captured = looseDate(events.at(-1)?.at);
    return { state: { ...emptyState(), cookies: jar.cookies() }, context: { userAgent }, captured };
  },
};

function milliseconds(value: unknown): number {
  return typeof value === "number" && value > 0 ? value : 0;
}
