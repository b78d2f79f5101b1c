// Each name here is a promise to users, so the list stays short.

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
export type { Manifest } from "./contract/manifest.js";
export { acquireBrowser } from "./library/browser.js";
export { sessions } from "./library/sessions.js";
export { capture, listProfiles, readSession, restore, writeSession } from "./library/transfer.js";
export { login, refresh, type WithSessionOptions, withSession } from "./library/use.js";
export type { CaptureOptions } from "./operations/capture-driver.js";
export type { AcquiredBrowser, AcquireOptions } from "./operations/job/acquire.js";
export type { InteractionOptions, InteractionResult } from "./operations/job/interact.js";
export type { LoginOptions, LoginResult } from "./operations/login/login.js";
export type { CheckResult } from "./operations/named/check.js";
export type { BrowserProfile } from "./operations/profile/list.js";
export type { ReadOptions } from "./operations/read-session.js";
export type { Restored } from "./operations/restore.js";
export type { RestoreOptions } from "./operations/restore-driver.js";
export type { EndpointTarget, ProfileTarget, ProviderTarget, Target } from "./operations/target.js";
export type { SessionAccess, SessionChoice } from "./operations/use/options.js";
export type { WriteOptions } from "./operations/write-session.js";
export { type Change, diffSessions } from "./session/diff.js";
export { migrate } from "./session/migrate.js";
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
  PSPSession,
  PSPSource,
  PSPStorageEntry,
  PSPTimestamps,
} from "./session/schema.js";
export { validateSession } from "./session/validate.js";
export type { SessionInfo, SessionStore } from "./store/store.js";
