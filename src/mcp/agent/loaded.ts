import { PspError } from "../../base/errors.js";
import type { SessionInUse } from "../../checkout/options.js";
import type { Scrubber } from "../../session/secrets-scrub.js";
import { withDeadline } from "../../system/deadline.js";
import type { SecretScanner } from "./secret-scanner.js";

const LOOK_MS = 3000;

/** What a look at the live browser found. Undefined parts could not be read in time. */
export interface Sighting {
  passwords?: string[];
  storageRead: boolean;
}

export interface LoadedOptions {
  idleMs?: number;
  scrubber: Scrubber;
  /** Called when it should be closed though nobody asked, with the reason. */
  onOver(why: string): void;
  onNotice(message: string): void;
}

/** A session that is alive in a browser of its own, on an agent's behalf. */
export class Loaded {
  readonly name: string;
  readonly cdpUrl: string;
  /** Aborts when it starts to close. */
  readonly #ending = new AbortController();
  readonly #companions: (() => Promise<void> | void)[] = [];
  #turn: Promise<unknown> = Promise.resolve();
  #busy = 0;
  #idle: NodeJS.Timeout | undefined;
  #readingStorage: Promise<void> | undefined;
  #unsaved = false;
  #watching: Promise<void> | undefined;

  constructor(
    readonly use: SessionInUse,
    readonly scanner: SecretScanner,
    readonly options: LoadedOptions,
  ) {
    this.name = use.name;
    this.cdpUrl = use.cdpUrl as string;
    use.signal.addEventListener("abort", () => this.#over("its lease was taken away"));
    void scanner.closed.then(() => this.#over("its browser ended"));
    this.touch();
  }

  /** Starts the idle time afresh. */
  touch(): void {
    clearTimeout(this.#idle);
    const { idleMs } = this.options;
    if (idleMs === undefined || this.#busy > 0 || this.#ending.signal.aborted) return;
    this.#idle = setTimeout(() => this.#over("it was idle"), idleMs).unref();
  }

  /** The CDP URL, for another tool. PSP cannot see that tool's calls, so its page loads count as use. */
  async handOut(): Promise<string> {
    this.#watching ??= this.scanner.onNavigation(() => this.touch());
    await this.#watching;
    return this.cdpUrl;
  }

  /** Before a step, since the step may both show a cookie and replace it. */
  glance(): Promise<void> {
    return this.#learn(this.scanner.cookieSecrets());
  }

  /** One thing at a time, since a probe and a page must not spend the same single-use token. */
  inTurn<T>(work: (ending: AbortSignal) => Promise<T>): Promise<T> {
    this.#busy += 1;
    this.touch();
    const turn = this.#turn.then(() => {
      if (!this.#ending.signal.aborted) return work(this.#ending.signal);
      throw new PspError("cancelled", `${JSON.stringify(this.name)} has been closed.`, "Load it again.");
    });
    this.#turn = turn
      .catch(() => {})
      .then(() => {
        this.#busy -= 1;
        this.touch();
      });
    return turn;
  }

  /** Teaches the scrubber what the browser holds now, and saves if the site has issued anything new. */
  async look(): Promise<Sighting> {
    const inTime = <T>(work: Promise<T>): Promise<T | undefined> =>
      // A page that is busy, or that is going away, is not worth failing for: more is hidden instead.
      withDeadline(work, LOOK_MS, () => new RangeError("Too slow.")).catch(() => undefined);
    // A read that began before the last step may have missed it.
    const behind = this.#readingStorage !== undefined;
    this.#readingStorage ??= this.#learn(this.scanner.storageSecrets()).finally(() => {
      this.#readingStorage = undefined;
    });
    const reading = this.#readingStorage;
    const [passwords, storageRead] = await Promise.all([
      inTime(this.scanner.passwords()),
      inTime(reading.then(() => !behind)),
    ]);
    await this.glance();
    if (storageRead) await this.#saveNews();
    // If this fails, the periodic and closing saves are still to come.
    else this.#saveAfter(reading).catch(() => {});
    return { passwords, storageRead: storageRead === true };
  }

  /** Runs `close` once the browser has gone. */
  alsoClose(close: () => Promise<void> | void): void {
    this.#companions.push(close);
  }

  /** Cuts short what is running, writes back and releases. Throws if the state was not saved. */
  async close(): Promise<void> {
    this.#ending.abort();
    clearTimeout(this.#idle);
    try {
      await this.#turn;
      await this.use.finish();
    } finally {
      await this.scanner.close();
      for (const close of this.#companions) await close();
    }
  }

  /** Clients give a server only seconds to end, which may not be enough for the closing save. */
  async #saveNews(): Promise<void> {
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
    await Promise.all([reading, this.#turn]);
    if (this.#unsaved && this.#busy === 0 && !this.#readingStorage) await this.inTurn(() => this.#saveNews());
  }

  async #learn(secrets: Promise<Set<string>>): Promise<void> {
    if (this.options.scrubber.add(await secrets)) this.#unsaved = true;
  }

  #over(why: string): void {
    if (!this.#ending.signal.aborted) this.options.onOver(why);
  }
}
