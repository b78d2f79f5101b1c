import type { SessionSummary } from "../../contract/api.js";
import type { SessionRecord } from "../../contract/record.js";
import { withPortableSetup } from "../../named/setup.js";
import type { PSPSession } from "../../session/schema.js";
import type { SealedSession } from "../../session/seal.js";
import type { HostedStore, Payload } from "../../store/hosted.js";
import type { Bus } from "../bus.js";

const MOST_BYTES = 32 * 1024 * 1024;

export interface Document {
  revision: number;
  json: Buffer;
}

/** What the API gives as a session: the same as a file would hold. */
export function documentOf(payload: Payload): PSPSession | SealedSession {
  return "sealed" in payload ? payload.sealed : withPortableSetup(payload);
}

/** All that a document takes from its record. */
const printOf = ({ revision, savedAt, name, tags }: SessionRecord): string =>
  JSON.stringify([revision, savedAt, name, tags]);

/**
 * Sessions as JSON. The latest ones are kept, since a team's runners ask for the same few. A kept one
 * is given only for a record that has just been read and still matches, so it is never stale.
 */
export class Documents {
  readonly #kept = new Map<string, Document & { print: string }>();
  #bytes = 0;

  constructor(
    private readonly storeOf: (session: SessionSummary) => HostedStore,
    bus: Bus,
  ) {
    bus.subscribe((event) => event.type === "session.deleted" && this.#drop(event.sessionId));
  }

  /** By default the latest, which may by now be later than the summary's. */
  async read(session: SessionSummary, wanted?: number): Promise<Document> {
    const { id } = session;
    const kept = this.#kept.get(id);
    if (kept?.print === printOf(session) && (wanted ?? kept.revision) === kept.revision) return kept;
    const stored = await this.storeOf(session).read(id, { revision: wanted });
    const revision = wanted ?? stored.record.revision;
    const json = Buffer.from(JSON.stringify(documentOf(stored)));
    if (revision === stored.record.revision && json.length <= MOST_BYTES / 8) {
      this.#drop(id);
      this.#kept.set(id, { revision, json, print: printOf(stored.record) });
      this.#bytes += json.length;
      for (const oldest of this.#kept.keys()) {
        if (this.#bytes <= MOST_BYTES) break;
        this.#drop(oldest);
      }
    }
    return { revision, json };
  }

  #drop(id: string): void {
    this.#bytes -= this.#kept.get(id)?.json.length ?? 0;
    this.#kept.delete(id);
  }
}
