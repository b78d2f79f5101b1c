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
  const earlier = new Map([...itemsOf(a)].map((item) => [item.id, item]));
  const changes: Change[] = [];
  const add = (
    change: Change["change"],
    item: Item,
    before?: Item,
    after?: Item,
    fields?: string[],
  ): void => {
    const shown = (side?: Item): unknown =>
      options.reveal && side ? { ...side.details, ...defined({ value: side.secret }) } : undefined;
    changes.push(
      defined({
        change,
        kind: item.kind,
        subject: item.label,
        fields,
        before: shown(before),
        after: shown(after),
      }),
    );
  };
  for (const after of itemsOf(b)) {
    const before = earlier.get(after.id);
    earlier.delete(after.id);
    if (!before) {
      add("added", after, undefined, after);
      continue;
    }
    const fields = Object.keys(after.details).filter((name) =>
      differs(before.details[name], after.details[name]),
    );
    if (differs(before.secret, after.secret)) fields.unshift("value");
    if (fields.length > 0) add("changed", after, before, after, fields);
  }
  for (const before of earlier.values()) add("removed", before, before);
  return changes;
}

function differs(a: unknown, b: unknown): boolean {
  return a !== b && canonicalJson(a) !== canonicalJson(b);
}
