import { hasCode } from "../../base/errors.js";
import { ADMIN, type ServerMessage, type SessionSummary } from "../../contract/api.js";
import type { Core } from "../core/core.js";
import type { ServerEvent } from "../events.js";
import { permissionsOf } from "../summary.js";
import { frameOf, type Subscriber } from "./subscriber.js";

/** The store keeps no more consecutive revisions than this. */
const MAX_REPLAYED = 10;

/** How far one subscriber has got in one session. */
export interface Cursor {
  /** The last revision that it has. */
  seen: number;
  /** The next revision to send it. After a reconnection, that is the latest one. */
  next: number;
  /** The last summary sent, for a subscriber without the read permission. */
  fingerprint?: string;
}

/** What has happened to a session since its subscribers were last served. */
interface PendingChanges {
  changed: boolean;
  /** Users who could see it, and may no longer. */
  lost: Set<string>;
  messages: ServerMessage[];
}

type Follower = [Subscriber, Cursor];

/**
 * Who follows which session, and what they are sent. On each event the session and its shares are
 * read again, once for all subscribers, so that nothing is sent to one who has lost access.
 */
export class Feeds {
  readonly #cursors = new Map<string, Map<Subscriber, Cursor>>();
  readonly #followingAll = new Set<Subscriber>();
  readonly #pending = new Map<string, PendingChanges>();
  readonly #serving = new Set<string>();

  constructor(private readonly core: Core) {}

  follow(subscriber: Subscriber, sessionId: string, cursor: Cursor): void {
    this.#cursors.set(sessionId, (this.#cursors.get(sessionId) ?? new Map()).set(subscriber, cursor));
    // It may have changed since the subscriber's permission was read.
    this.#report(sessionId, () => {});
  }

  unfollow(subscriber: Subscriber, sessionId: string): void {
    subscriber.sessions.delete(sessionId);
    const cursors = this.#cursors.get(sessionId);
    if (cursors?.delete(subscriber) && cursors.size === 0) this.#cursors.delete(sessionId);
  }

  followAll(subscriber: Subscriber, wanted: boolean): void {
    if (wanted) this.#followingAll.add(subscriber);
    else this.#followingAll.delete(subscriber);
  }

  onEvent(event: ServerEvent): void {
    if (event.type === "notify" && "sessionId" in event.audience)
      this.#report(event.audience.sessionId, (pending) => pending.messages.push(event.message));
    if (
      event.type === "session.changed" ||
      event.type === "session.deleted" ||
      event.type === "share.changed"
    )
      this.#report(event.sessionId, (pending) => {
        pending.changed = true;
        if ("user" in event) pending.lost.add(event.user);
      });
  }

  #report(sessionId: string, add: (pending: PendingChanges) => unknown): void {
    if (!this.#cursors.has(sessionId) && this.#followingAll.size === 0) return;
    const pending = this.#pending.get(sessionId) ?? { changed: false, lost: new Set<string>(), messages: [] };
    this.#pending.set(sessionId, pending);
    add(pending);
    if (!this.#serving.has(sessionId)) void this.#serve(sessionId);
  }

  /** One round at a time for each session, which keeps its messages in order. */
  async #serve(sessionId: string): Promise<void> {
    this.#serving.add(sessionId);
    for (let pending = this.#pending.get(sessionId); pending; pending = this.#pending.get(sessionId)) {
      this.#pending.delete(sessionId);
      try {
        await this.#deliver(sessionId, pending);
      } catch (error) {
        this.core.logError(error);
        for (const subscriber of [...(this.#cursors.get(sessionId)?.keys() ?? []), ...this.#followingAll])
          subscriber.close("missedEvents");
      }
    }
    this.#serving.delete(sessionId);
  }

  async #deliver(sessionId: string, { changed, lost, messages }: PendingChanges): Promise<void> {
    const { catalog } = this.core.backend;
    // Listed before the reads: a subscriber who joins during them may have a share that they miss.
    const followers = [...(this.#cursors.get(sessionId) ?? [])];
    const [session] = await catalog.locate(ADMIN, sessionId);
    const shares = session ? await catalog.shares(sessionId) : [];
    const viewOf = ({ caller }: Subscriber): SessionSummary | undefined => {
      const permissions = session ? permissionsOf(caller.user, session.owner, shares) : [];
      return session && permissions.length > 0 ? { ...session, permissions } : undefined;
    };

    const audience = new Set<Subscriber>();
    const told = new Set<Subscriber>();
    for (const subscriber of this.#followingAll) {
      const summary = viewOf(subscriber);
      if (summary) audience.add(subscriber);
      if (summary ? !changed : !lost.has(subscriber.caller.user)) continue;
      subscriber.send(
        summary ? { type: "session.changed", sessionId, summary } : { type: "session.deleted", sessionId },
      );
      told.add(subscriber);
    }

    const readers: Follower[] = [];
    for (const [subscriber, cursor] of this.#stillFollowing(sessionId, followers)) {
      const summary = viewOf(subscriber);
      if (!summary) {
        this.unfollow(subscriber, sessionId);
        if (session) subscriber.send({ type: "unsubscribed", sessionId, reason: "revoked" });
        else if (!told.has(subscriber)) subscriber.send({ type: "session.deleted", sessionId });
        continue;
      }
      audience.add(subscriber);
      if (summary.permissions.includes("read")) {
        readers.push([subscriber, cursor]);
        continue;
      }
      const fingerprint = JSON.stringify(summary);
      if (fingerprint !== cursor.fingerprint && !told.has(subscriber))
        subscriber.send({ type: "session.changed", sessionId, summary });
      Object.assign(cursor, { fingerprint, seen: summary.revision, next: summary.revision + 1 });
    }
    if (session) await this.#sendRevisions(session, readers);
    for (const frame of messages.map(frameOf)) for (const subscriber of audience) subscriber.send(frame);
  }

  /** Each revision in turn, even where several were saved before the first could be sent. */
  async #sendRevisions(session: SessionSummary, readers: Follower[]): Promise<void> {
    const { id: sessionId, revision: latest } = session;
    const first = readers.reduce((least, [, { next }]) => Math.min(least, next), latest + 1);
    for (let revision = Math.max(first, latest - MAX_REPLAYED + 1); revision <= latest; revision++) {
      const document = await this.core.documents.read(session, revision).catch((error: unknown) => {
        // The next one that is sent counts it as missed.
        if (!hasCode(error, "revision_not_found", "session_not_found", "store_damaged")) throw error;
      });
      if (!document) continue;
      const frames = new Map<number, Buffer>();
      for (const [subscriber, cursor] of this.#stillFollowing(sessionId, readers)) {
        if (cursor.next > revision) continue;
        const missed = Math.max(revision - cursor.seen - 1, 0);
        const frame = frames.get(missed) ?? updateFrame(sessionId, revision, missed, document.json);
        frames.set(missed, frame);
        subscriber.send(frame);
        Object.assign(cursor, { seen: revision, next: revision + 1 });
      }
    }
  }

  /** Those who have not unsubscribed meanwhile. */
  #stillFollowing(sessionId: string, followers: Follower[]): Follower[] {
    return followers.filter(
      ([subscriber, cursor]) => this.#cursors.get(sessionId)?.get(subscriber) === cursor,
    );
  }
}

function updateFrame(sessionId: string, revision: number, missed: number, json: Buffer): Buffer {
  const head = JSON.stringify({ type: "session.updated", sessionId, revision, missed: missed || undefined });
  return Buffer.concat([Buffer.from(`${head.slice(0, -1)},"session":`), json, Buffer.from("}")]);
}
