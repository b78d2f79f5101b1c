import type { Health } from "../contract/manifest.js";
import type { Holder, Use } from "../contract/record.js";
import type { SealedSession } from "../session/seal.js";
import type { Contents, Draft, GetOptions, SaveOptions, SessionInfo, SessionStore } from "./store.js";

/** A session that its owner sealed end to end. A store keeps it, and cannot open it. */
export interface Envelope {
  sealed: SealedSession;
}

export type Payload = Contents | Envelope;
export type AnyDraft = Draft | (Envelope & Pick<Draft, "health" | "reason"> & { digest?: string });

/** Who the history and the usage log name. */
export type Actor = Pick<Use, "by" | "pid">;

export type Claim = Pick<Holder, "owner" | "purpose" | "lapseMs">;

/** A lease as separate steps, for a holder in another process. A stale `fence` throws `lease_lost`. */
export interface LeaseSteps {
  /** Throws `lease_held` at once if it is taken. */
  claim(reference: string, claim: Claim): Promise<Holder>;
  beat(reference: string, fence: number): Promise<void>;
  commit(reference: string, fence: number, draft: AnyDraft, ifRevision: number): Promise<SessionInfo>;
  setHealth(reference: string, fence: number, health: Health, ifRevision: number): Promise<SessionInfo>;
  release(reference: string, fence: number): Promise<void>;
}

/** One owner's sessions, with what a server needs of them besides. */
export interface HostedStore extends SessionStore {
  /** As `get`, which refuses an envelope. */
  read(reference: string, options?: GetOptions): Promise<SessionInfo & Payload>;
  save(name: string, draft: AnyDraft, options?: SaveOptions): Promise<SessionInfo>;
  /** A save under a new name, all or nothing, with the same id and history. Throws `session_exists` or `lease_held`. */
  rename(reference: string, name: string, draft: AnyDraft, options?: SaveOptions): Promise<SessionInfo>;
  readonly leases: LeaseSteps;
}
