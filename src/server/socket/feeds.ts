import { hasCode } from "../../base/errors.js";
import { ADMIN, type ServerMessage, type SessionSummary } from "../../contract/api.js";
import { permissionsOf } from "../backend/summary.js";
import type { Core } from "../core.js";
import type { ServerEvent } from "../events.js";
import { frameOf, type Subscriber } from "./subscriber.js";

/** No more revisions than these are kept in a row. */
const MOST_REPLAYED = 10;

/** One subscriber's place in one session. */
export interface Place {
  /** The last revision that it has. */
  seen: number;
  /** The first that it still wants. One who returns after a time wants only the latest. */
  next: number;
  /** The summary that it last got, if it may not read. */
  print?: string;
}

/** What has happened to a session since its subscribers were last served. */
interface News {
  changed: boolean;
  /** Users who could see it, and may no longer. */
  lost: Set<string>;
  messages: ServerMessage[];
}

type Follower = [Subscriber, Place];

/**
 * Who follows which session, and what they are sent. An event only says where to look: the session and
 * its shares are read again, once for all subscribers, so nothing goes to one who has lost the right.
 */
export class Feeds {
  readonly #places = new Map<string, Map<Subscriber, Place>>();
  readonly #followingAll = new Set<Subscriber>();
  readonly #news = new Map<string, News>();
  readonly #serving = new Set<string>();

  constructor(private readonly core: Core) {}

  follow(subscriber: Subscriber, sessionId: string, place: Place): void {
    this.#places.set(sessionId, (this.#places.get(sessionId) ?? new Map()).set(subscriber, place));
    // It may have changed since the subscriber's permission was read.
    this.#report(sessionId, () => {});
  }

  unfollow(subscriber: Subscriber, sessionId: string): void {
    subscriber.sessions.delete(sessionId);
    const places = this.#places.get(sessionId);
    if (places?.delete(subscriber) && places.size === 0) this.#places.delete(sessionId);
  }

  followAll(subscriber: Subscriber, wanted: boolean): void {
    if (wanted) this.#followingAll.add(subscriber);
    else this.#followingAll.delete(subscriber);
  }

  hear(event: ServerEvent): void {
    if (event.type === "notify" && "sessionId" in event.audience)
      this.#report(event.audience.sessionId, (news) => news.messages.push(event.message));
    if (
      event.type === "session.changed" ||
      event.type === "session.deleted" ||
      event.type === "share.changed"
    )
      this.#report(event.sessionId, (news) => {
        news.changed = true;
        if ("user" in event) news.lost.add(event.user);
      });
  }

  #report(sessionId: string, add: (news: News) => unknown): void {
    if (!this.#places.has(sessionId) && this.#followingAll.size === 0) return;
    const news = this.#news.get(sessionId) ?? { changed: false, lost: new Set<string>(), messages: [] };
    this.#news.set(sessionId, news);
    add(news);
    if (!this.#serving.has(sessionId)) void this.#serve(sessionId);
  }

  /** One round at a time for each session, which keeps its messages in order. */
  async #serve(sessionId: string): Promise<void> {
    this.#serving.add(sessionId);
    for (let news = this.#news.get(sessionId); news; news = this.#news.get(sessionId)) {
      this.#news.delete(sessionId);
      try {
        await this.#round(sessionId, news);
      } catch (error) {
        this.core.logError(error);
        for (const subscriber of [...(this.#places.get(sessionId)?.keys() ?? []), ...this.#followingAll])
          subscriber.close("missedEvents");
      }
    }
    this.#serving.delete(sessionId);
  }

  async #round(sessionId: string, { changed, lost, messages }: News): Promise<void> {
    const { catalog } = this.core.backend;
    // Whoever joins during the reads below may have been given a share that they do not show.
    const followers = [...(this.#places.get(sessionId) ?? [])];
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
    for (const [subscriber, place] of this.#still(sessionId, followers)) {
      const summary = viewOf(subscriber);
      if (!summary) {
        this.unfollow(subscriber, sessionId);
        if (session) subscriber.send({ type: "unsubscribed", sessionId, reason: "revoked" });
        else if (!told.has(subscriber)) subscriber.send({ type: "session.deleted", sessionId });
        continue;
      }
      audience.add(subscriber);
      if (summary.permissions.includes("read")) {
        readers.push([subscriber, place]);
        continue;
      }
      const print = JSON.stringify(summary);
      if (print !== place.print && !told.has(subscriber))
        subscriber.send({ type: "session.changed", sessionId, summary });
      Object.assign(place, { print, seen: summary.revision, next: summary.revision + 1 });
    }
    if (session) await this.#sendRevisions(session, readers);
    for (const frame of messages.map(frameOf)) for (const subscriber of audience) subscriber.send(frame);
  }

  /** Each revision in turn, even where several were saved before the first could be sent. */
  async #sendRevisions(session: SessionSummary, readers: Follower[]): Promise<void> {
    const { id: sessionId, revision: latest } = session;
    const first = readers.reduce((least, [, { next }]) => Math.min(least, next), latest + 1);
    for (let revision = Math.max(first, latest - MOST_REPLAYED + 1); revision <= latest; revision++) {
      const document = await this.core.documents.read(session, revision).catch((error: unknown) => {
        // The next one that is sent counts it as missed.
        if (!hasCode(error, "revision_not_found", "session_not_found", "store_damaged")) throw error;
      });
      if (!document) continue;
      const frames = new Map<number, Buffer>();
      for (const [subscriber, place] of this.#still(sessionId, readers)) {
        if (place.next > revision) continue;
        const missed = Math.max(revision - place.seen - 1, 0);
        const frame = frames.get(missed) ?? updateFrame(sessionId, revision, missed, document.json);
        frames.set(missed, frame);
        subscriber.send(frame);
        Object.assign(place, { seen: revision, next: revision + 1 });
      }
    }
  }

  /** Those who have not unsubscribed meanwhile. */
  #still(sessionId: string, followers: Follower[]): Follower[] {
    return followers.filter(([subscriber, place]) => this.#places.get(sessionId)?.get(subscriber) === place);
  }
}

function updateFrame(sessionId: string, revision: number, missed: number, json: Buffer): Buffer {
  const head = JSON.stringify({ type: "session.updated", sessionId, revision, missed: missed || undefined });
  return Buffer.concat([Buffer.from(`${head.slice(0, -1)},"session":`), json, Buffer.from("}")]);
}
