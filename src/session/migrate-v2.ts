import { defined, isRecord } from "../base/json.js";
import type { Report } from "../base/report.js";
import { addLoss, addNotice, LATEST_SECONDS } from "./loose.js";
import { readCookie } from "./loose-cookie.js";
import { EXTENSIONS_VERSION } from "./schema.js";

/**
 * Repairs the ways in which the protocol's first implementation broke version 2. Any other fault
 * is left for validation to name, and a sound document comes back as the very same object.
 */
export function repairEarlyVersion2(document: unknown, report: Report): unknown {
  if (!isRecord(document) || document.extensions !== undefined) return document;
  const { source, cookies, origins } = document;
  if (!isRecord(source) || !Array.isArray(cookies) || !Array.isArray(origins)) return document;
  const fromApi = source.type === "api";
  const legacy = source.captureMethod === "legacy-v1";
  const isOdd = (cookie: unknown): boolean =>
    isRecord(cookie) &&
    (isRecord(cookie.partitionKey) ||
      // Cookies that came from version 1 were copied with their milliseconds and their nulls.
      (legacy &&
        (cookie.expires === null ||
          cookie.sameSite === undefined ||
          (typeof cookie.expires === "number" && cookie.expires > LATEST_SECONDS))));
  const isUnplaced = (origin: unknown): boolean => isRecord(origin) && origin.origin === "legacy";
  if (!fromApi && !legacy && !cookies.some(isOdd) && !origins.some(isUnplaced)) return document;

  for (const { localStorage, sessionStorage } of origins.filter(isUnplaced)) {
    if (!localStorage?.length && !sessionStorage?.length) continue;
    addLoss(
      report,
      "origin_unsupported",
      'the storage of the origin "legacy"',
      "The file does not say which site it belongs to.",
      'Replace "legacy" in the file with the origin, and pass --ignore-checksum.',
    );
  }
  addNotice(
    report,
    "migrated",
    "The session was written by an early implementation of version 2, and was mended.",
  );
  return defined({
    ...document,
    source: { ...source, ...(fromApi && { type: "manual" }), ...(legacy && { captureMethod: "manual" }) },
    cookies: cookies.flatMap((cookie, index) =>
      isOdd(cookie) ? (readCookie(cookie, `record ${index + 1}`, report) ?? []) : [cookie],
    ),
    origins: origins.filter((origin) => !isUnplaced(origin)),
    checksum: undefined,
    extensions: fromApi ? { version: EXTENSIONS_VERSION, exactSource: "api" } : undefined,
  });
}
