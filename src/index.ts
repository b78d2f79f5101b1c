import { emptyReport, type Reported } from "./base/report.js";
import { capture as captureTarget } from "./operations/capture.js";
import type { CaptureOptions } from "./operations/capture-driver.js";
import type { Host } from "./operations/options.js";
import { type ReadOptions, readSessionFile } from "./operations/read-session.js";
import { resolveSession } from "./operations/resolve-session.js";
import { type Restored, restore as restoreTarget } from "./operations/restore.js";
import type { RestoreOptions } from "./operations/restore-driver.js";
import type { Target } from "./operations/target.js";
import { prepareWriter, type WriteOptions } from "./operations/write-session.js";
import type { PSPSession } from "./session/schema.js";
import { validateSession } from "./session/validate.js";
import { readSettings } from "./system/settings.js";

export { type ErrorCode, PspError } from "./base/errors.js";
export type {
  Counts,
  Loss,
  LossCode,
  Notice,
  NoticeCode,
  Progress,
  Report,
  Reported,
} from "./base/report.js";
export type { EndpointTarget, ProfileTarget, ProviderTarget } from "./operations/target.js";
export { type Change, diffSessions } from "./session/diff.js";
export type {
  PSPBrowserContext,
  PSPCookie,
  PSPEncryption,
  PSPExtensions,
  PSPIndex,
  PSPIndexedDB,
  PSPObjectStore,
  PSPOrigin,
  PSPRecord,
  PSPServiceWorker,
  PSPSource,
  PSPStorageEntry,
  PSPTimestamps,
} from "./session/schema.js";
export type { CaptureOptions, PSPSession, ReadOptions, Restored, RestoreOptions, Target, WriteOptions };
export { validateSession };

function host(): Host {
  return { settings: readSettings(process.env) };
}

/**
 * Reads the logins of a browser, without contacting any site or changing anything. What could not
 * be read is in the result's `report`.
 */
export function capture(target: Target, options: CaptureOptions = {}): Promise<Reported<PSPSession>> {
  return captureTarget(target, options, host());
}

/**
 * Writes a session into a browser and reads it back. `session` is a session, or the path, name or
 * id of one. Throws `session_expired`.
 */
export async function restore(
  target: Target,
  session: PSPSession | string,
  options: RestoreOptions & ReadOptions = {},
): Promise<Restored> {
  const loaded =
    typeof session === "string"
      ? await resolveSession(session, options, host())
      : { session: validateSession(session), report: emptyReport() };
  return restoreTarget(target, loaded, options, host());
}

/** Reads a session file, clear or sealed. Throws `wrong_key`, `checksum_mismatch` and the like. */
export async function readSession(path: string, options: ReadOptions = {}): Promise<PSPSession> {
  return (await readSessionFile(path, options, host())).session;
}

/** Writes a session to a private file, atomically. A `.enc` path seals it. */
export async function writeSession(
  path: string,
  session: PSPSession,
  options: WriteOptions = {},
): Promise<void> {
  await (await prepareWriter(path, options, host())).write(session);
}
