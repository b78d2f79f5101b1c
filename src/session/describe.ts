import { defined } from "../base/json.js";
import type { Counts } from "../base/report.js";
import { isExpired } from "./expiry.js";
import { type ItemKind, itemsOf } from "./items.js";
import type { PSPSession } from "./schema.js";
import { countState, stateOf } from "./state.js";

export interface DescribedItem {
  kind: ItemKind;
  place: string;
  name: string;
  details: Record<string, unknown>;
  /** How many records or cache entries this line stands for, when they are masked. */
  count?: number;
  /** The length of a masked text value. */
  length?: number;
  /** Present only when values are revealed. */
  value?: unknown;
}

export interface SessionDescription
  extends Pick<
    PSPSession,
    "id" | "name" | "description" | "tags" | "protocolVersion" | "source" | "timestamps"
  > {
  exactSource?: string;
  expired: boolean;
  counts: Counts;
  items: DescribedItem[];
}

/** What a session holds, with no secret value unless `reveal` is set. */
export function describeSession(session: PSPSession, options: { reveal?: boolean } = {}): SessionDescription {
  const items: DescribedItem[] = [];
  for (const { kind, place, name, details, secret } of itemsOf(session)) {
    const last = items.at(-1);
    if (options.reveal) {
      items.push(defined({ kind, place, name, details, value: secret }));
    } else if (kind !== "record" && kind !== "cacheEntry") {
      const length = typeof secret === "string" ? secret.length : undefined;
      items.push(defined({ kind, place, name, details, length }));
    } else if (last?.count && last.kind === kind && last.place === place && last.name === name) {
      last.count += 1;
    } else {
      items.push({ kind, place, name, details, count: 1 });
    }
  }
  const { id, name, description, tags, protocolVersion, source, timestamps } = session;
  return defined({
    id,
    name,
    description,
    tags,
    protocolVersion,
    source,
    exactSource: session.extensions?.exactSource,
    timestamps,
    expired: isExpired(session),
    counts: countState(stateOf(session)),
    items,
  });
}
