import type { AppContext } from "../app/context.js";
import { hasCode, PspError } from "../base/errors.js";
import type { Health } from "../contract/manifest.js";
import { detectHealth } from "../health/detect.js";
import { loadServices } from "../health/services.js";
import type { StoredSession } from "../store/store.js";
import { type BeginOptions, type Begun, begin } from "./begin.js";
import { applied, mayBeLogout, replacing, wasEmptied } from "./changes.js";
import { probeHeld } from "./check.js";
import { examine } from "./examine.js";
import type { LeasedSession } from "./leased-session.js";
import type { LiveSession, LiveSessionKind } from "./live-session.js";
import type { SessionChoice } from "./options.js";
import { whyUnchecked } from "./take-copy.js";
import { isStoredState, writeBack } from "./write-back.js";

const SAVE_EVERY_MS = 30_000;

/** A session in use: lease, restore and check are done; check, merge and release are still to come. */
export class Checkout<J extends LiveSession> {
  readonly leased: LeasedSession;
  readonly live: J;
  /** Aborts when the lease or the jar has gone. */
  readonly signal: AbortSignal;
  /** The last revision that a probe vouched for. */
  #proven: StoredSession;
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  #ending: Promise<void> | undefined;

  static async start<J extends LiveSession>(
    choice: SessionChoice,
    kind: LiveSessionKind<J>,
    options: BeginOptions,
    app: AppContext,
  ): Promise<Checkout<J>> {
    return new Checkout(await begin(choice, kind, options, app), options, app);
  }

  private constructor(
    { leased, live }: Begun<J>,
    private readonly options: BeginOptions,
    private readonly app: AppContext,
  ) {
    this.leased = leased;
    this.live = live;
    this.signal = AbortSignal.any([leased.lease.lost, ...(live.gone ? [live.gone] : [])]);
    this.#proven = leased.stored;
    const unchecked = whyUnchecked(leased.stored);
    if (unchecked) options.onNotice?.(unchecked);
    this.#schedule();
  }

  /** What the last probes found. A periodic save may since have made the stored health `unknown`. */
  get health(): Health {
    return this.#proven.health;
  }

  /** It began logged out, and nobody has logged in yet. */
  get awaitingLogin(): boolean {
    return Boolean(this.options.allowLoggedOut) && this.#proven.health.status === "anonymous";
  }

  /** Checks the login and saves it. Throws, and keeps the state aside, if it is logged out or someone else's. */
  save(): Promise<void> {
    return this.#inTurn(() => this.#saveChecked({ last: false }));
  }

  /** The periodic save, now. */
  checkpoint(): Promise<void> {
    return this.#inTurn(() => this.#checkpoint());
  }

  /** Saves as `save` does, then closes the jar and releases the lease, whatever happened. */
  finish({ keepJar = false, unattended = false } = {}): Promise<void> {
    clearTimeout(this.#timer);
    this.#ending ??= this.#inTurn(async () => {
      try {
        await this.live.settle?.();
        await this.#saveChecked({ last: true, unattended });
      } finally {
        // The next holder must not share the login with a browser that is still closing.
        await (keepJar ? Promise.resolve() : this.live.close()).finally(() => this.leased.lease.release());
      }
    });
    return this.#ending;
  }

  /** Closes the jar and releases the lease, saving nothing and keeping nothing aside. */
  abandon(): Promise<void> {
    clearTimeout(this.#timer);
    this.#ending ??= this.#inTurn(() => this.live.close().finally(() => this.leased.lease.release()));
    return this.#ending;
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const turn = this.#saving.then(work);
    this.#saving = turn.catch(() => {});
    return turn;
  }

  #schedule(): void {
    const { saveEveryMs = SAVE_EVERY_MS, onNotice } = this.options;
    this.#timer = setTimeout(async () => {
      try {
        await this.checkpoint();
      } catch (error) {
        onNotice?.(`A periodic save failed. ${reasonOf(error)}`.trim());
        // These will fail every time, and the closing save reports them.
        if (hasCode(error, "revision_conflict", "lease_lost")) return;
      }
      if (!this.#ending) this.#schedule();
    }, saveEveryMs).unref();
  }

  /**
   * A save during the work. A probe would race the work for a single-use token, so where the login
   * rotates there is none: a state that only renews values is saved unchecked, and any other waits.
   */
  async #checkpoint(): Promise<void> {
    const { leased, live, app } = this;
    const before = leased.stored.session;
    const read = await live.read();
    const after = applied(before, read);
    if (isStoredState(after, leased.stored)) return;
    if (this.awaitingLogin) {
      if (!leased.stored.health.rotates) await this.#saveNewLogin();
    } else if (
      live.runners &&
      !leased.stored.health.rotates &&
      this.#proven.health.status === "authenticated"
    ) {
      const examined = await examine(leased, live, this.options, app);
      if (examined.failure) throw examined.failure;
      if (!isSameLogin(this.#proven.health, examined.health)) return;
      await writeBack(
        leased,
        examined.change,
        { reason: this.options.purpose, health: examined.health },
        app,
      );
      live.saved(examined.read);
      this.#proven = leased.stored;
    } else if (!mayBeLogout(before, after)) {
      await writeBack(leased, read, { reason: `${this.options.purpose}, unchecked` }, app);
      live.saved(read);
    }
  }

  /** Half a login is worth nothing, so while the probes find none, the stored session stays as it is. */
  async #saveNewLogin(): Promise<void> {
    const { leased, live, options, app } = this;
    const { health, read, change, failure } = await examine(leased, live, options, app);
    if (failure) throw failure;
    if (health.status === "anonymous") return;
    await writeBack(leased, change, { reason: "login", health, renew: true, newLogin: true }, app);
    live.saved(read);
    this.#proven = leased.stored;
  }

  async #saveChecked({ last, unattended }: { last: boolean; unattended?: boolean }): Promise<void> {
    if (this.awaitingLogin) return this.#saveNewLogin();
    const { leased, live, options, app } = this;
    const { health, read, change, failure } = await examine(
      leased,
      live,
      { ...options, unattended },
      app,
    ).catch(async (error: unknown) => {
      if (last) await this.#disown().catch(this.#mention);
      throw error;
    });
    const { session } = leased.stored;
    // With no probe to ask, a jar that has lost everything is taken to be logged out.
    const emptied = health.status === "unknown" && wasEmptied(session, applied(session, change));
    try {
      const judged = emptied ? { ...health, status: "anonymous" as const } : health;
      await writeBack(leased, change, { reason: options.purpose, health: judged, renew: last }, app);
    } catch (error) {
      if (hasCode(error, "not_logged_in", "requirement_unmet")) await this.#disown().catch(this.#mention);
      throw error;
    }
    if (failure) options.onNotice?.(`The state was saved unchecked. ${reasonOf(failure)}`.trim());
    live.saved(read);
    this.#proven = leased.stored;
  }

  /** For a failure that must not hide an earlier one. */
  readonly #mention = (error: unknown): void =>
    this.options.onNotice?.(`The stored login could not be verified. ${reasonOf(error)}`.trim());

  /** The work ended in another login, in none, or out of sight. What is stored must be this one's, and is no longer known to be alive. */
  async #disown(): Promise<void> {
    const { leased, app } = this;
    const proven = this.#proven;
    if (leased.stored.record.digest !== proven.record.digest) {
      // An unchecked save may hold the newest token of the right login, or already the wrong login.
      if (isSameLogin(proven.health, await probeHeld(leased, {}, app))) return;
      leased.stored = { ...leased.stored, health: proven.health };
      await writeBack(
        leased,
        replacing(leased.stored.session, proven.session),
        { reason: "undo unchecked saves" },
        app,
      );
    }
    const { session, setup, record } = leased.stored;
    const services = await loadServices(app.settings.pspHome);
    const health = detectHealth({ cookies: session.cookies, setup, services, previous: proven.health });
    await leased.lease.setHealth(health, record.revision);
  }
}

/** Only PSP's own messages are known to hold no secret. */
function reasonOf(error: unknown): string {
  return error instanceof PspError ? error.message : "";
}

function isSameLogin(before: Health, after: Health): boolean {
  const identities = new Map(before.services.map(({ service, identity }) => [service, identity]));
  const same = after.services.every(
    ({ service, identity }) => (identities.get(service) ?? identity) === identity,
  );
  return same && after.status !== "anonymous";
}
