import { hasCode, PspError } from "../../base/errors.js";
import type { Health } from "../../contract/manifest.js";
import { detectHealth } from "../../health/detect.js";
import { loadServices } from "../../health/services.js";
import type { StoredSession } from "../../store/store.js";
import { probeHeld } from "../named/check.js";
import type { Held } from "../named/open-store.js";
import { whyUnchecked } from "../named/take-copy.js";
import { isStoredState, writeBack } from "../named/write-back.js";
import type { Host } from "../options.js";
import { type BeginOptions, type Begun, begin } from "./begin.js";
import { applied, mayBeLogout, replacing, wasEmptied } from "./changes.js";
import { examine } from "./examine.js";
import type { Jar, JarKind } from "./jar.js";
import type { SessionChoice } from "./options.js";

const SAVE_EVERY_MS = 30_000;

/** A session in use: lease, restore and check are done; check, merge and release are still to come. */
export class Cycle<J extends Jar> {
  readonly held: Held;
  readonly jar: J;
  /** Aborts when the lease or the jar has gone. */
  readonly signal: AbortSignal;
  /** The last revision that a probe vouched for. */
  #proven: StoredSession;
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  #ending: Promise<void> | undefined;

  static async start<J extends Jar>(
    choice: SessionChoice,
    kind: JarKind<J>,
    options: BeginOptions,
    host: Host,
  ): Promise<Cycle<J>> {
    return new Cycle(await begin(choice, kind, options, host), options, host);
  }

  private constructor(
    { held, jar }: Begun<J>,
    private readonly options: BeginOptions,
    private readonly host: Host,
  ) {
    this.held = held;
    this.jar = jar;
    this.signal = AbortSignal.any([held.lease.lost, ...(jar.gone ? [jar.gone] : [])]);
    this.#proven = held.stored;
    const unchecked = whyUnchecked(held.stored);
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
        await this.jar.settle?.();
        await this.#saveChecked({ last: true, unattended });
      } finally {
        // The next holder must not share the login with a browser that is still closing.
        await (keepJar ? Promise.resolve() : this.jar.close()).finally(() => this.held.lease.release());
      }
    });
    return this.#ending;
  }

  /** Closes the jar and releases the lease, saving nothing and keeping nothing aside. */
  abandon(): Promise<void> {
    clearTimeout(this.#timer);
    this.#ending ??= this.#inTurn(() => this.jar.close().finally(() => this.held.lease.release()));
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
    const { held, jar, host } = this;
    const before = held.stored.session;
    const read = await jar.read();
    const after = applied(before, read);
    if (isStoredState(after, held.stored)) return;
    if (this.awaitingLogin) {
      if (!held.stored.health.rotates) await this.#saveNewLogin();
    } else if (jar.runners && !held.stored.health.rotates && this.#proven.health.status === "authenticated") {
      const examined = await examine(held, jar, this.options, host);
      if (examined.failure) throw examined.failure;
      if (!isSameLogin(this.#proven.health, examined.health)) return;
      await writeBack(held, examined.change, { reason: this.options.purpose, health: examined.health }, host);
      jar.saved(examined.read);
      this.#proven = held.stored;
    } else if (!mayBeLogout(before, after)) {
      await writeBack(held, read, { reason: `${this.options.purpose}, unchecked` }, host);
      jar.saved(read);
    }
  }

  /** Half a login is worth nothing, so while the probes find none, the stored session stays as it is. */
  async #saveNewLogin(): Promise<void> {
    const { held, jar, options, host } = this;
    const { health, read, change, failure } = await examine(held, jar, options, host);
    if (failure) throw failure;
    if (health.status === "anonymous") return;
    await writeBack(held, change, { reason: "login", health, renew: true, newLogin: true }, host);
    jar.saved(read);
    this.#proven = held.stored;
  }

  async #saveChecked({ last, unattended }: { last: boolean; unattended?: boolean }): Promise<void> {
    if (this.awaitingLogin) return this.#saveNewLogin();
    const { held, jar, options, host } = this;
    const { health, read, change, failure } = await examine(
      held,
      jar,
      { ...options, unattended },
      host,
    ).catch(async (error: unknown) => {
      if (last) await this.#disown().catch(this.#mention);
      throw error;
    });
    const { session } = held.stored;
    // With no probe to ask, a jar that has lost everything is taken to be logged out.
    const emptied = health.status === "unknown" && wasEmptied(session, applied(session, change));
    try {
      const judged = emptied ? { ...health, status: "anonymous" as const } : health;
      await writeBack(held, change, { reason: options.purpose, health: judged, renew: last }, host);
    } catch (error) {
      if (hasCode(error, "not_logged_in", "requirement_unmet")) await this.#disown().catch(this.#mention);
      throw error;
    }
    if (failure) options.onNotice?.(`The state was saved unchecked. ${reasonOf(failure)}`.trim());
    jar.saved(read);
    this.#proven = held.stored;
  }

  /** For a failure that must not hide an earlier one. */
  readonly #mention = (error: unknown): void =>
    this.options.onNotice?.(`The stored login could not be verified. ${reasonOf(error)}`.trim());

  /** The work ended in another login, in none, or out of sight. What is stored must be this one's, and is no longer known to be alive. */
  async #disown(): Promise<void> {
    const { held, host } = this;
    const proven = this.#proven;
    if (held.stored.record.digest !== proven.record.digest) {
      // An unchecked save may hold the newest token of the right login, or already the wrong login.
      if (isSameLogin(proven.health, await probeHeld(held, {}, host))) return;
      held.stored = { ...held.stored, health: proven.health };
      await writeBack(
        held,
        replacing(held.stored.session, proven.session),
        { reason: "undo unchecked saves" },
        host,
      );
    }
    const { session, setup, record } = held.stored;
    const services = await loadServices(host.settings.pspHome);
    const health = detectHealth({ cookies: session.cookies, setup, services, previous: proven.health });
    await held.lease.setHealth(health, record.revision);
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
