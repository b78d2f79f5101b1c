import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PspError } from "../../base/errors.js";
import { SECONDS_FROM_1601 } from "../../session/dates.js";
import type { PSPCookie } from "../../session/schema.js";
import type { Scope } from "../../session/scope.js";
import { type Row, withDatabase } from "./sqlite.js";

/** Windows keeps the file in the first place, and other systems in the second. */
export const COOKIE_FILES = ["Network/Cookies", "Cookies"];

/** A cookie as the file lists it, without its value. Only the browser decrypts that. */
export interface StoredCookie {
  cookie: PSPCookie;
  /** `v10`, `v11` (a Linux keyring), `v20` (App-Bound Encryption) or the like. Empty when it is not encrypted. */
  scheme: string;
}

/** Lists the cookies in scope in a profile's copy, and deletes the others from that copy. */
export async function narrowCookies(copy: string, scope: Scope): Promise<StoredCookie[]> {
  const file = COOKIE_FILES.map((name) => join(copy, name)).find(existsSync);
  if (!file) return [];
  return withDatabase(file, (query) => {
    // A browser that has only just started has made the file and no table.
    if (query("PRAGMA table_info(cookies)").length === 0) return [];
    const rows = query(
      `SELECT rowid AS id, host_key, top_frame_site_key, name, path, is_secure, has_expires,
        expires_utc / 1000000 AS expires, CAST(substr(encrypted_value, 1, 3) AS TEXT) AS scheme FROM cookies`,
    );
    const all = rows.map((row) => ({ id: row.id, cookie: cookieOf(row), scheme: String(row.scheme ?? "") }));
    const others = all.filter(({ cookie }) => !scope.hasCookie(cookie)).map(({ id }) => id);
    query("DELETE FROM cookies WHERE rowid IN (SELECT value FROM json_each(?))", [JSON.stringify(others)]);
    return all.filter(({ cookie }) => scope.hasCookie(cookie));
  }).catch((cause: unknown) => {
    throw new PspError(
      "profile_unreadable",
      `The profile's cookie file could not be read: ${messageOf(cause)}.`,
      "If the browser is open, it may have been writing: try again, or close it first.",
      { cause },
    );
  });
}

function cookieOf(row: Row): PSPCookie {
  return {
    name: String(row.name),
    value: "unread",
    domain: String(row.host_key),
    path: String(row.path),
    expires: row.has_expires ? Math.max(0, Number(row.expires) - SECONDS_FROM_1601) : -1,
    secure: Boolean(row.is_secure),
    httpOnly: false,
    sameSite: "Lax",
    partitionKey: String(row.top_frame_site_key) || undefined,
  };
}
