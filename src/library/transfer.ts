import type { Reported } from "../base/report.js";
import { withReport } from "../base/report.js";
import { capture as captureTarget } from "../operations/capture.js";
import type { CaptureOptions } from "../operations/capture-driver.js";
import type { BrowserProfile } from "../operations/profile/list.js";
import { type ReadOptions, readSessionFile, readSessionValue } from "../operations/read-session.js";
import { type LoadOptions, resolveForUse } from "../operations/resolve-session.js";
import { type Restored, restore as restoreTarget } from "../operations/restore.js";
import type { RestoreOptions } from "../operations/restore-driver.js";
import type { Target } from "../operations/target.js";
import { prepareWriter, type WriteOptions } from "../operations/write-session.js";
import type { PSPSession } from "../session/schema.js";
import { host, warn } from "./host.js";

/**
 * Reads the logins of a browser, without contacting any site or changing anything. What could not
 * be read is in the result's `report`.
 */
export function capture(target: Target, options: CaptureOptions = {}): Promise<Reported<PSPSession>> {
  return captureTarget(target, options, host());
}

/**
 * Writes a session into a browser and reads it back. `session` is a session, another tool's state,
 * or a path, name or id. Throws `session_expired`, and for a stored login that is dead, `not_logged_in`.
 */
export async function restore(
  target: Target,
  session: PSPSession | object | string,
  options: RestoreOptions & LoadOptions = {},
): Promise<Restored> {
  const loaded =
    typeof session === "string"
      ? await resolveForUse(session, { onNotice: warn, ...options }, host())
      : // An object may have been changed in memory since it was read, and its checksum was checked then.
        await readSessionValue(session, { ignoreChecksum: true, ...options }, host());
  return restoreTarget(target, loaded, options, host());
}

/** The profiles of the browsers on this machine, or of one of them. */
export async function listProfiles(options: { browser?: string } = {}): Promise<BrowserProfile[]> {
  return (await import("../operations/profile/list.js")).listProfiles(options, host());
}

/** Reads a file in any format, clear or sealed. Throws `wrong_key`, `checksum_mismatch` and the like. */
export async function readSession(path: string, options: ReadOptions = {}): Promise<Reported<PSPSession>> {
  const { session, report } = await readSessionFile(path, options, host());
  // A document's own unknown field of that name is kept.
  return Object.hasOwn(session, "report") ? (session as Reported<PSPSession>) : withReport(session, report);
}

/** Writes a session to a private file, atomically. A `.enc` path seals it. */
export async function writeSession(
  path: string,
  session: PSPSession,
  options: WriteOptions = {},
): Promise<void> {
  await (await prepareWriter(path, options, host())).write(session);
}
