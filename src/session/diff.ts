import { canonicalJson, defined } from "../base/json.js";
import { type Item, type ItemKind, itemsOf } from "./items.js";
import type { PSPSession } from "./schema.js";

/**
 * One difference between two sessions.
 * @example const changes: Change[] = diffSessions(session, await capture(page));
 */
export interface Change {
  change: "added" | "removed" | "changed";
  kind: ItemKind;
  subject: string;
  /** What differs in a changed item: `value`, or attributes such as `expires`. */
  fields?: string[];
  /** Present only when values are revealed. */
  before?: unknown;
  after?: unknown;
}

/**
 * What happened between two sessions, in state and browser context. Values are left out unless revealed.
 * @example
 * for (const { change, subject } of diffSessions(session, await capture(page))) console.log(change, subject);
 */
export function diffSessions(a: PSPSession, b: PSPSession, options: { reveal?: boolean } = {}): Change[] {
  const shown = (item: Item | undefined): unknown =>
    options.reveal && item ? { ...item.details, ...defined({ value: item.secret }) } : undefined;
  const earlier = new Map([...itemsOf(a)].map((item) => [item.id, item]));
  const changes: Change[] = [];
  for (const after of itemsOf(b)) {
    const before = earlier.get(after.id);
    earlier.delete(after.id);
    const fields = before && changedFields(before, after);
    if (fields?.length === 0) continue;
    const { kind, label: subject } = after;
    const change = before ? "changed" : "added";
    changes.push({ change, kind, subject, fields, before: shown(before), after: shown(after) });
  }
  for (const before of earlier.values())
    changes.push({ change: "removed", kind: before.kind, subject: before.label, before: shown(before) });
  return changes.map(defined);
}

function changedFields(before: Item, after: Item): string[] {
  const fields = Object.keys(after.details).filter((name) =>
    differs(before.details[name], after.details[name]),
  );
  return differs(before.secret, after.secret) ? ["value", ...fields] : fields;
}

function differs(a: unknown, b: unknown): boolean {
  return a !== b && canonicalJson(a) !== canonicalJson(b);
}
