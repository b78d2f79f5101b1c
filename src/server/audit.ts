import { Mutex } from "async-mutex";
import type { AuditEntry, SessionSummary } from "../contract/api.js";
import type { AuditFilter, AuditTable, NewAuditEntry } from "./backend.js";

const BATCH_DELAY_MS = 50;
const RETRY_MS = 1000;
const BATCH = 2000;
const MAX_WAITING = 100_000;

/** The fields that name a session in an entry. */
export function auditedSession(session: Pick<SessionSummary, "id" | "name" | "owner">): Partial<AuditEntry> {
  return { sessionId: session.id, sessionName: session.name, owner: session.owner };
}

/** Writes entries in batches, so that no request waits for a write. A failed write is tried again. */
export class AuditLog {
  /** How many entries were dropped because too many were waiting. */
  dropped = 0;
  readonly #waiting: NewAuditEntry[] = [];
  readonly #writing = new Mutex();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly table: AuditTable,
    private readonly onError: (error: unknown) => void,
  ) {}

  add(entry: Omit<NewAuditEntry, "at">): void {
    if (this.#waiting.length >= MAX_WAITING) this.dropped++;
    else this.#waiting.push({ at: new Date().toISOString(), ...entry });
    this.#flushIn(BATCH_DELAY_MS);
  }

  /** Writes the waiting entries first, so that the result includes them. */
  async find(filter: AuditFilter): Promise<AuditEntry[]> {
    await this.flush();
    return this.table.find(filter);
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#writing.runExclusive(() => this.#write());
  }

  #flushIn(ms: number): void {
    this.#timer ??= setTimeout(() => this.flush(), ms).unref();
  }

  async #write(): Promise<void> {
    try {
      for (let left = this.#waiting.length; left > 0; left -= BATCH) {
        const batch = this.#waiting.slice(0, Math.min(left, BATCH));
        await this.table.append(batch);
        this.#waiting.splice(0, batch.length);
      }
    } catch (error) {
      this.onError(error);
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#flushIn(RETRY_MS);
    }
  }
}
