import type { Share } from "../../../contract/api.js";
import type { SessionInfo, SessionStore } from "../../../store/store.js";
import type { BackendHooks } from "../../backend.js";
import type { Records } from "../../records.js";

const POLL_MS = 500;

/** Each user's sessions, and whom they are shared with. */
export interface Folders {
  owners(): Promise<string[]>;
  store(owner: string): SessionStore;
  /** By session id, under the session's owner. */
  shares: Records<Share[]>;
}

/** Notices what other processes do to the folders. It polls, since shared volumes report no changes. */
export class Watcher {
  readonly #known = new Map<string, { owner: string; fingerprint: string }>();
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    readonly folders: Folders,
    private readonly hooks: BackendHooks,
  ) {}

  async start(): Promise<void> {
    const began = performance.now();
    await this.#scan().catch(this.hooks.onError);
    // A large store is looked at less often, so that watching takes a twentieth of the time at most.
    const pause = Math.max(POLL_MS, Math.min(20 * (performance.now() - began), 30_000));
    if (!this.#stopped) this.#timer = setTimeout(() => this.start(), pause).unref();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  ownerOf(sessionId: string): string | undefined {
    return this.#known.get(sessionId)?.owner;
  }

  async look(owner: string, sessionId: string): Promise<void> {
    const info = await this.folders.store(owner).find(sessionId);
    if (info) return this.#see(owner, info);
    if (!this.#known.delete(sessionId)) return;
    const others = (await this.folders.shares.delete(sessionId))?.value.map(({ user }) => user) ?? [];
    for (const user of [owner, ...others]) this.hooks.onEvent({ type: "session.deleted", sessionId, user });
  }

  async #scan(): Promise<void> {
    const missing = new Map(this.#known);
    const unsure = new Set<string>();
    for (const owner of await this.folders.owners()) {
      const { sessions, damaged } = await this.folders.store(owner).list();
      // A damaged entry may yet be restored, and must then still have its shares.
      if (damaged.length > 0) unsure.add(owner);
      for (const info of sessions) {
        missing.delete(info.record.id);
        this.#see(owner, info);
      }
    }
    for (const [sessionId, { owner }] of missing) if (!unsure.has(owner)) await this.look(owner, sessionId);
  }

  #see(owner: string, info: SessionInfo): void {
    const { id } = info.record;
    const fingerprint = JSON.stringify(info);
    if (this.#known.get(id)?.fingerprint === fingerprint) return;
    this.#known.set(id, { owner, fingerprint });
    this.hooks.onEvent({ type: "session.changed", sessionId: id });
  }
}
