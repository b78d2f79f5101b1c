import { isRecord } from "../base/json.js";
import type { Report } from "../base/report.js";
import { type Fields, fieldsOf, listOf, textOf } from "../session/loose.js";
import { type CookieHints, looksLikeCookie, readCookies } from "../session/loose-cookie.js";
import { addDatabases } from "../session/loose-database.js";
import { StateBuilder } from "../session/loose-storage.js";
import type { Reading } from "./format.js";
import { addFiles, readPasskeys, rowReader } from "./playwright/extras.js";

// The JSON formats are near relatives, and people mix them by hand. They share this reader, so
// that taking a file for its neighbour's format never drops a part of it.

// A tool marks all its cookies alike, so a few tell which tool it was.
const SAMPLED_COOKIES = 50;

export function isCookieList(input: unknown): boolean {
  return listOf(input).some(looksLikeCookie);
}

export function isStateDocument(input: unknown): boolean {
  const field = fieldsOf(input);
  const parts = ["cookies", "origins", "localstorage", "sessionstorage", "indexeddb"];
  return parts.some((name) => typeof field(name) === "object");
}

/** Whether a cookie of a list or a document has one of these fields. */
export function cookiesHave(input: unknown, ...names: string[]): boolean {
  return cookieRecords(input)
    .slice(0, SAMPLED_COOKIES)
    .some((record) => fieldsOf(record)(...names) !== undefined);
}

function cookieRecords(input: unknown): unknown[] {
  if (!isStateDocument(input)) return listOf(input);
  const cookies = fieldsOf(input)("cookies");
  if (!isRecord(cookies) || looksLikeCookie(cookies)) return listOf(cookies);
  // A map holds values by name, as Python's requests does, or whole cookies by name or domain.
  return Object.entries(cookies).flatMap(([name, value]) =>
    typeof value === "object" ? value : { name, value },
  );
}

export function readDocument(input: unknown, report: Report, hints: CookieHints = {}): Reading {
  const builder = new StateBuilder(report);
  const field = fieldsOf(isStateDocument(input) ? input : {});
  const page = field("url", "lasturl");
  const url = textOf(page ?? field("origin")) ?? hints.url;
  builder.state.cookies = readCookies(cookieRecords(input), report, { ...hints, url });
  for (const origin of listOf(field("origins"))) addOrigin(builder, origin);
  builder.addStorage("localStorage", field("localstorage"), url);
  builder.addStorage("sessionStorage", field("sessionstorage"), url);
  addTopLevelDatabases(builder, field, url);
  builder.state.passkeys = readPasskeys(field("credentials"), report);
  builder.addPage(page);
  return { state: builder.state };
}

function addOrigin(builder: StateBuilder, given: unknown): void {
  const field = fieldsOf(given);
  const origin = field("origin");
  if (origin === undefined) {
    builder.origin(origin, "an entry of origins");
    return;
  }
  builder.addEntries("localStorage", origin, field("localstorage"));
  builder.addEntries("sessionStorage", origin, field("sessionstorage"));
  addDatabases(builder, origin, field("indexeddb"), rowReader(builder.report));
  addFiles(builder, origin, field("opfs"));
}

/** A list of databases that name their origins, or a map by origin. */
function addTopLevelDatabases(builder: StateBuilder, field: Fields, url: string | undefined): void {
  const given = field("indexeddb");
  if (given instanceof Map || isRecord(given)) {
    for (const [origin, databases] of given instanceof Map ? given : Object.entries(given)) {
      addDatabases(builder, origin, databases);
    }
    return;
  }
  for (const database of listOf(given)) {
    addDatabases(builder, fieldsOf(database)("origin") ?? url, [database]);
  }
}
