import { infoIn, openStore } from "../../app/open-store.js";
import { PspError } from "../../base/errors.js";
import { listed } from "../../base/words.js";
import { loginProblem, refuseOtherDigest } from "../../checkout/check.js";
import type { Requirement } from "../../health/require.js";
import { useSession } from "../../operations/use.js";
import { secretsOfSession } from "../../session/secrets.js";
import { Scrubber } from "../../session/secrets-scrub.js";
import type { SessionInfo, StoredSession } from "../../store/store.js";
import { cancelled } from "../../system/deadline.js";
import type { TaskOptions } from "../../system/task.js";
import { Loaded } from "./loaded.js";
import { type AgentHost, findAllowed } from "./policy.js";
import { openSecretScanner } from "./secret-scanner.js";

/** Each is a browser. */
const MOST_LOADED = 8;

export interface LoadRequest extends TaskOptions {
  require?: Requirement[];
  digest?: string;
  shared?: boolean;
  waitMs?: number;
}

/** All that one agent has open: its live sessions, which of them is current, and their secrets. */
export class McpContext {
  readonly scrubber = new Scrubber();
  readonly #loaded = new Map<string, Loaded>();
  /** By name: a load or a close that is under way. */
  readonly #changing = new Map<string, Promise<unknown>>();
  readonly #jobs = new Set<Promise<unknown>>();
  #leaving = new AbortController();
  #current: string | undefined;
  #notices: string[] = [];

  constructor(readonly host: AgentHost) {}

  get current(): string | undefined {
    return this.#current;
  }

  get names(): string[] {
    return [...this.#loaded.keys()];
  }

  get isEmpty(): boolean {
    return this.#loaded.size + this.#jobs.size === 0;
  }

  /** Logged now, and given to the agent with its next result. */
  notice(message: string): void {
    this.#notices.push(message);
    this.host.log(this.scrubber.text(message));
  }

  takeNotices(): string[] {
    return [...new Set(this.#notices.splice(0))];
  }

  /** Reads a stored session, and remembers its secrets. */
  async read(name: string, use?: string): Promise<StoredSession> {
    const stored = await openStore(this.host).get(name, { use });
    for (const text of [name, ...stored.health.services.flatMap(({ identity }) => identity ?? [])])
      this.scrubber.allow(text);
    this.scrubber.add(secretsOfSession(stored.session));
    return stored;
  }

  /** Work that `clear` cancels and waits for. */
  job<T>(work: (leaving: AbortSignal) => Promise<T>): Promise<T> {
    const job = work(this.#leaving.signal).finally(() => this.#jobs.delete(job));
    this.#jobs.add(job);
    return job;
  }

  /** Makes a stored session live, unless it is already, and current. */
  async load(reference: string, request: LoadRequest): Promise<Loaded> {
    const { name } = (await findAllowed(reference, this.host)).record;
    return this.#change(name, async (leaving) => {
      const known = this.#loaded.get(name);
      if (known) await this.#recheck(known, request);
      const signal = AbortSignal.any([leaving, ...(request.signal ? [request.signal] : [])]);
      const loaded = known ?? (await this.#open(name, { ...request, signal }));
      this.#loaded.set(name, loaded);
      this.#current = name;
      return loaded;
    });
  }

  peek(name: string): Loaded | undefined {
    return this.#loaded.get(name);
  }

  /** A loaded session by name or id, or else the current one. */
  get(reference?: string): Loaded {
    const wanted = reference ?? this.#current;
    const found = [...this.#loaded.values()].find(
      ({ name, use }) => name === wanted?.normalize("NFC") || use.manifest.sessionId === wanted,
    );
    if (found) return found;
    const others = listed(this.names.map((name) => JSON.stringify(name)));
    throw new PspError(
      "bad_usage",
      reference === undefined
        ? "There is no current session."
        : `${JSON.stringify(reference)} is not loaded.`,
      `${others ? `Call session_switch for ${others}, or call` : "Call"} session_load with a name from psp_list_sessions.`,
    );
  }

  switchTo(reference: string): Loaded {
    const loaded = this.get(reference);
    loaded.touch();
    this.#current = loaded.name;
    return loaded;
  }

  /** No other session becomes current, since the agent would then act as someone it did not choose. */
  close(loaded: Loaded): Promise<void> {
    const { name } = loaded;
    if (this.#loaded.get(name) !== loaded) return Promise.resolve();
    this.#loaded.delete(name);
    if (this.#current === name) this.#current = undefined;
    return this.#change(name, () => loaded.close());
  }

  /** Closes a session that the agent did not ask to close, and tells it later. */
  async putAway(loaded: Loaded, why: string): Promise<void> {
    const closed = `The session ${JSON.stringify(loaded.name)} was closed, since ${why}.`;
    await this.close(loaded).then(
      () => this.notice(`${closed} Its state was saved.`),
      (error) =>
        this.notice(
          `${closed} ${error instanceof PspError ? `${error.message} ${error.fix}` : "Its state was not saved."}`,
        ),
    );
  }

  /** Cancels what is under way, and writes back and releases everything. The desk can be used again. */
  async clear(why: string): Promise<void> {
    while (!this.isEmpty) {
      this.#leaving.abort();
      const closing = [...this.#loaded.values()].map((loaded) => this.putAway(loaded, why));
      await Promise.allSettled([...closing, ...this.#jobs]);
    }
    this.#leaving = new AbortController();
  }

  #change<T>(name: string, work: (leaving: AbortSignal) => Promise<T>): Promise<T> {
    const earlier = this.#changing.get(name);
    const change = this.job(async (leaving) => {
      await earlier?.catch(() => {});
      return work(leaving);
    }).finally(() => this.#changing.get(name) === change && this.#changing.delete(name));
    this.#changing.set(name, change);
    return change;
  }

  async #recheck(loaded: Loaded, request: LoadRequest): Promise<void> {
    const stored = (): Promise<SessionInfo> => infoIn(openStore(this.host), loaded.name);
    if (request.digest !== undefined) refuseOtherDigest((await stored()).record, request.digest);
    await loaded.inTurn(() => loaded.use.save());
    const problem = await loginProblem(await stored(), request, this.host);
    if (problem) throw problem;
  }

  async #open(name: string, request: LoadRequest): Promise<Loaded> {
    const { headed, idleMs } = this.host.policy;
    if (new Set([...this.names, ...this.#changing.keys()]).size > MOST_LOADED) {
      const message = `At most ${MOST_LOADED} sessions can be loaded at once.`;
      throw new PspError("limit_exceeded", message, "Close one with session_close.");
    }
    await this.read(name);
    let starting = true;
    const onNotice = (message: string): void => {
      // A wait is news only while it lasts.
      if (starting && message.startsWith("Waiting for")) request.onProgress?.({ step: message });
      else this.notice(message);
    };
    const use = await useSession(name, { ...request, headed, purpose: "agent", onNotice }, this.host);
    starting = false;
    try {
      // The probe may have rotated it.
      await this.read(name);
      if (request.signal?.aborted) throw cancelled();
      const loaded: Loaded = new Loaded(use, await openSecretScanner(use.cdpUrl as string), {
        idleMs,
        scrubber: this.scrubber,
        onNotice,
        onOver: (why) => void this.putAway(loaded, why),
      });
      return loaded;
    } catch (error) {
      await use.finish().catch((second: unknown) => second instanceof PspError && onNotice(second.message));
      throw error;
    }
  }
}
