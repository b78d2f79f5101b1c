import { hasCode, messageOf, PspError } from "../../base/errors.js";
import type { Health } from "../../contract/manifest.js";
import { detectHealth } from "../../health/detect.js";
import { loadServices } from "../../health/services.js";
import { stateDigest } from "../../store/contents.js";
import { shellWord } from "../../store/names.js";
import type { StoredSession } from "../../store/store.js";
import { probeHeld } from "../named/check.js";
import type { Held } from "../named/open-store.js";
import { writeBack } from "../named/write-back.js";
import type { Host } from "../options.js";
import { type Begun, begin } from "./begin.js";
import { applied, mayBeLogout, replacing, wasEmptied } from "./changes.js";
import { examine } from "./examine.js";
import type { Jar, JarKind } from "./jar.js";
import type { SessionChoice, UseOptions } from "./options.js";

const SAVE_EVERY_MS = 30_000;

/** A session in use: lease, restore and check are done; check, merge and release are still to come. */
export class Cycle<J extends Jar> {
  readonly held: Held;
  readonly jar: J;
  /** The last revision that a probe vouched for. */
  #proven: StoredSession;
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  #ending: Promise<void> | undefined;

  /** `purpose` is what others see in the lease, and the reason in the history. */
  static async start<J extends Jar>(
    choice: SessionChoice,
    kind: JarKind<J>,
    options: UseOptions & { purpose: string },
    host: Host,
  ): Promise<Cycle<J>> {
    return new Cycle(await begin(choice, kind, options, host), options, host);
  }

  private constructor(
    { held, jar }: Begun<J>,
    private readonly options: UseOptions & { purpose: string },
    private readonly host: Host,
  ) {
    this.held = held;
    this.jar = jar;
    this.#proven = held.stored;
    const unchecked = whyUnchecked(held.stored);
    if (unchecked) options.onNotice?.(unchecked);
    this.#schedule();
  }

  /** Checks the login and saves it. Throws, and keeps the state aside, if it is logged out or someone else's. */
  save(): Promise<void> {
    return this.#inTurn(() => this.#saveChecked(false));
  }

  /** The periodic save, now. */
  checkpoint(): Promise<void> {
    return this.#inTurn(() => this.#checkpoint());
  }

  /** Saves as `save` does, then closes the jar and releases the lease, whatever happened. */
  finish({ keepJar = false } = {}): Promise<void> {
    this.#ending ??= this.#inTurn(async () => {
      clearTimeout(this.#timer);
      try {
        await this.jar.settle?.();
        await this.#saveChecked(true);
      } finally {
        // The next holder must not share the login with a browser that is still closing.
        await (keepJar ? Promise.resolve() : this.jar.close()).finally(() => this.held.lease.release());
      }
    });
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
        onNotice?.(`A periodic save failed. ${error instanceof PspError ? messageOf(error) : ""}`.trim());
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
    if (stateDigest(after) === held.stored.record.digest) return;
    if (jar.runners && !held.stored.health.rotates && this.#proven.health.status === "authenticated") {
      const examined = await examine(held, jar, this.options, host);
      if (!isSameLogin(this.#proven.health, examined.health)) return;
      await writeBack(held, examined.change, { reason: this.options.purpose, health: examined.health }, host);
      jar.saved(examined.read);
      this.#proven = held.stored;
    } else if (!mayBeLogout(before, after)) {
      await writeBack(held, read, { reason: `${this.options.purpose}, unchecked` }, host);
      jar.saved(read);
    }
  }

  async #saveChecked(renew: boolean): Promise<void> {
    const { held, jar, host } = this;
    const { health, read, change } = await examine(held, jar, this.options, host).catch(
      async (error: unknown) => {
        // With the lease gone nothing may be sent, but the state is still worth keeping aside.
        if (!hasCode(error, "lease_lost")) throw error;
        const unprobed = await jar.read();
        return { health: undefined, read: unprobed, change: unprobed };
      },
    );
    const { session } = held.stored;
    // With no probe to ask, a jar that has lost everything is taken to be logged out.
    const emptied = health?.status === "unknown" && wasEmptied(session, applied(session, change));
    try {
      const judged = emptied ? { ...health, status: "anonymous" as const } : health;
      await writeBack(held, change, { reason: this.options.purpose, health: judged, renew }, host);
    } catch (error) {
      if (hasCode(error, "not_logged_in", "requirement_unmet")) await this.#disown();
      throw error;
    }
    jar.saved(read);
    this.#proven = held.stored;
  }

  /** The work ended in another login, or none. What is stored must be this one's, and is no longer known to be alive. */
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

function isSameLogin(before: Health, after: Health): boolean {
  const identities = new Map(before.services.map(({ service, identity }) => [service, identity]));
  const same = after.services.every(
    ({ service, identity }) => (identities.get(service) ?? identity) === identity,
  );
  return same && after.status !== "anonymous";
}

export function whyUnchecked({ record, health }: StoredSession): string | undefined {
  if (health.status !== "unknown") return undefined;
  const probed = health.services.find(
    ({ status, evidence }) => status === "unknown" && evidence.kind === "probe",
  );
  const why =
    probed?.evidence.detail ??
    `It has no probe to run: set one with \`psp check ${shellWord(record.name)} --probe URL\`.`;
  return `The login of ${JSON.stringify(record.name)} is unchecked. ${why}`;
}
