import { Mutex } from "async-mutex";
import { PspError } from "../../base/errors.js";
import type { SessionInUse } from "../../checkout/options.js";
import type { Scrubber } from "../../session/secrets-scrub.js";
import { withDeadline } from "../../system/deadline.js";
import type { SecretScanner } from "./secret-scanner.js";

const SCAN_MS = 3000;

/** What a scan of the live browser found. Undefined parts could not be read in time. */
export interface ScanResult {
  passwords?: string[];
  storageRead: boolean;
}

export interface AgentSessionOptions {
  idleMs?: number;
  scrubber: Scrubber;
  /** Called when it should be closed though nobody asked, with the reason. */
  onShouldClose(why: string): void;
  onNotice(message: string): void;
}

/** A session that is alive in a browser of its own, on an agent's behalf. */
export class AgentSession {
  readonly name: string;
  readonly cdpUrl: string;
  /** Aborts when it starts to close. */
  readonly #closing = new AbortController();
  readonly #cleanups: (() => Promise<void> | void)[] = [];
  readonly #lock = new Mutex();
  #idle: NodeJS.Timeout | undefined;
  #readingStorage: Promise<void> | undefined;
  #unsaved = false;
  #navigationListener: Promise<void> | undefined;

  constructor(
    readonly use: SessionInUse,
    readonly scanner: SecretScanner,
    readonly options: AgentSessionOptions,
  ) {
    this.name = use.name;
    this.cdpUrl = use.cdpUrl as string;
    use.signal.addEventListener("abort", () => this.#requestClose("its lease was taken away"));
    void scanner.closed.then(() => this.#requestClose("its browser ended"));
    this.touch();
  }

  /** Starts the idle time afresh. */
  touch(): void {
    clearTimeout(this.#idle);
    const { idleMs } = this.options;
    if (idleMs === undefined || this.#lock.isLocked() || this.#closing.signal.aborted) return;
    this.#idle = setTimeout(() => this.#requestClose("it was idle"), idleMs).unref();
  }

  /** The CDP URL, for another tool. PSP cannot see that tool's calls, so its page loads count as use. */
  async shareCdpUrl(): Promise<string> {
    this.#navigationListener ??= this.scanner.onNavigation(() => this.touch());
    await this.#navigationListener;
    return this.cdpUrl;
  }

  /** Runs before each step, since the step may both show a cookie and replace it. */
  scanCookies(): Promise<void> {
    return this.#addSecrets(this.scanner.cookieSecrets());
  }

  /** One thing at a time, since a probe and a page must not spend the same single-use token. */
  runExclusive<T>(work: (closing: AbortSignal) => Promise<T>): Promise<T> {
    clearTimeout(this.#idle);
    return this.#lock
      .runExclusive(() => {
        if (!this.#closing.signal.aborted) return work(this.#closing.signal);
        throw new PspError("cancelled", `${JSON.stringify(this.name)} has been closed.`, "Load it again.");
      })
      .finally(() => this.touch());
  }

  /** Teaches the scrubber what the browser holds now, and saves if the site has issued anything new. */
  async scan(): Promise<ScanResult> {
    const inTime = <T>(work: Promise<T>): Promise<T | undefined> =>
      // A busy or closing page may not answer. The call still succeeds, and more of its result is hidden.
      withDeadline(work, SCAN_MS, () => new RangeError("Too slow.")).catch(() => undefined);
    // A read that began before the last step may have missed it.
    const behind = this.#readingStorage !== undefined;
    this.#readingStorage ??= this.#addSecrets(this.scanner.storageSecrets()).finally(() => {
      this.#readingStorage = undefined;
    });
    const reading = this.#readingStorage;
    const [passwords, storageRead] = await Promise.all([
      inTime(this.scanner.passwords()),
      inTime(reading.then(() => !behind)),
    ]);
    await this.scanCookies();
    if (storageRead) await this.#saveIfChanged();
    // If this fails, the periodic and closing saves are still to come.
    else this.#saveAfter(reading).catch(() => {});
    return { passwords, storageRead: storageRead === true };
  }

  /** Runs `close` once the browser has gone. */
  onClose(close: () => Promise<void> | void): void {
    this.#cleanups.push(close);
  }

  /** Cuts short what is running, writes back and releases. Throws if the state was not saved. */
  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#idle);
    try {
      await this.#lock.waitForUnlock();
      await this.use.finish();
    } finally {
      await this.scanner.close();
      for (const close of this.#cleanups) await close();
    }
  }

  /** Clients give a server only seconds to end, which may not be enough for the closing save. */
  async #saveIfChanged(): Promise<void> {
    if (!this.#unsaved) return;
    this.#unsaved = false;
    await this.use.checkpoint?.().catch((error: unknown) => {
      if (!(error instanceof PspError)) throw error;
      this.options.onNotice(
        `The new state of ${JSON.stringify(this.name)} is not saved yet. ${error.message}`,
      );
    });
  }

  /** Saves once a slow page has answered. A later step may have opened a dialog, so it is left to save for itself. */
  async #saveAfter(reading: Promise<void>): Promise<void> {
    await Promise.all([reading, this.#lock.waitForUnlock()]);
    if (this.#unsaved && !this.#lock.isLocked() && !this.#readingStorage)
      await this.runExclusive(() => this.#saveIfChanged());
  }

  async #addSecrets(secrets: Promise<Set<string>>): Promise<void> {
    if (this.options.scrubber.add(await secrets)) this.#unsaved = true;
  }

  #requestClose(why: string): void {
    if (!this.#closing.signal.aborted) this.options.onShouldClose(why);
  }
}
