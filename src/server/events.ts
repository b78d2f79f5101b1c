import type { Permission, ServerMessage } from "../contract/api.js";

/** The WebSockets that follow a session, or all those of some users. */
export type Audience = { sessionId: string } | { users: string[] };

/** Sent to every replica, including the one that caused it. No event holds a secret. */
export type ServerEvent =
  | { type: "session.changed"; sessionId: string }
  /** Once for each `user` who could see it. */
  | { type: "session.deleted"; sessionId: string; user: string }
  /** A share was made, changed or revoked. `permissions` are those that the user now has, if any. */
  | { type: "share.changed"; sessionId: string; user: string; permissions: Permission[] }
  | { type: "key.revoked"; keyId: string }
  | { type: "cookie.ended"; cookieId: string }
  | { type: "topic"; topic: string; data: unknown }
  | { type: "notify"; audience: Audience; message: ServerMessage }
  /** Events may have been missed, as when the database restarted. Listeners must read the state again. */
  | { type: "resync" };

type Listener = (event: ServerEvent) => unknown;

/** Passes the backend's events to this replica's listeners. A listener that fails does not stop the others. */
export class EventBus {
  readonly #listeners = new Set<Listener>();

  constructor(private readonly onError: (error: unknown) => void) {}

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: ServerEvent): void {
    for (const listener of [...this.#listeners]) (async () => listener(event))().catch(this.onError);
  }
}
