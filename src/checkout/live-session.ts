import type { Report } from "../base/report.js";
import type { ProbeRunners, StateChange } from "../health/runner.js";
import type { StoredSession } from "../store/store.js";

/** The one place where a login is alive while it is in use: a browser, a file or a framework's context. */
export interface LiveSession {
  /** What did not make it into the jar. */
  readonly report: Report;
  /** Present when probes can use this very jar. Otherwise they run before it is filled and after it is read. */
  readonly runners?: ProbeRunners;
  /** Aborts if the jar ends before it is closed, as when its browser crashes. */
  readonly gone?: AbortSignal;
  /** What has changed since it was filled, or since `saved`. */
  read(): Promise<StateChange>;
  saved(change: StateChange): void;
  /** The work is over. Stops the jar's pages from contacting any site, once their requests have been answered. */
  settle?(): Promise<void>;
  close(): Promise<void>;
}

export interface LiveSessionKind<J extends LiveSession> {
  /** Whether its jars have `runners`. */
  live: boolean;
  open(stored: StoredSession): Promise<J>;
}
