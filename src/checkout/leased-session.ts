import type { AppContext } from "../app/context.js";
import { openStore } from "../app/open-store.js";
import type { Health } from "../contract/manifest.js";
import { labelled, stateDigest } from "../store/contents.js";
import type { Draft, Lease, LeaseOptions, SessionStore, StoredSession } from "../store/store.js";
import { debug } from "../system/debug.js";

/** A stored session, with the sole right to use and renew its login. */
export class LeasedSession implements AsyncDisposable {
  /** Throws `lease_held` if someone else has it. */
  static async take(reference: string, options: LeaseOptions, app: AppContext): Promise<LeasedSession> {
    const store = openStore(app);
    const lease = await store.acquire(reference, options);
    debug("lease", `took ${JSON.stringify(lease.name)} for ${options.purpose}`);
    try {
      return new LeasedSession(app, store, lease, await store.get(lease.name));
    } catch (error) {
      await lease.release();
      throw error;
    }
  }

  private constructor(
    readonly app: AppContext,
    readonly store: SessionStore,
    readonly lease: Lease,
    /** Follows this holder's own writes. */
    public stored: StoredSession,
  ) {}

  /** Of the stored state. For a session that is encrypted end to end, the record has only the ciphertext's. */
  get digest(): string {
    const { record, session } = this.stored;
    return record.sealed ? stateDigest(session) : record.digest;
  }

  /** Adds a revision. A `newLogin` starts a new generation. */
  async commit(draft: Draft, { newLogin = false } = {}): Promise<void> {
    const { name, revision } = this.stored.record;
    if (newLogin) await this.lease.assertHeld();
    const info = newLogin
      ? await this.store.save(name, draft, { ifRevision: revision })
      : await this.lease.commit(draft, revision);
    this.stored = { ...info, setup: draft.setup, session: labelled(draft.session, info.record) };
  }

  /** Records what probes found of the stored state, without adding a revision. */
  async setHealth(health: Health): Promise<void> {
    this.stored = { ...this.stored, ...(await this.lease.setHealth(health, this.stored.record.revision)) };
  }

  async release(): Promise<void> {
    await this.lease.release();
    debug("lease", `released ${JSON.stringify(this.lease.name)}`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }
}
