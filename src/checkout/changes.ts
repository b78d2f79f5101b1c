import { LOGIN_KINDS, mayBeToken } from "../health/rotation.js";
import type { StateChange } from "../health/runner.js";
import { type Item, itemsOf } from "../session/items.js";
import { mergeState } from "../session/merge.js";
import { type PSPSession, STORAGE_KINDS } from "../session/schema.js";
import { stateOf, withState } from "../session/state.js";
import { keyOf } from "../session/storage-key.js";

// What a change looks like from outside, for when no probe can say what it means.

const BLANK = /^(|null|undefined|deleted|""|\{\})$/;

export function applied(session: PSPSession, { base, mine, coverage }: StateChange): PSPSession {
  return withState(session, mergeState(base, mine, stateOf(session), coverage));
}

/** The change that turns one whole session into another. */
export function replacing(from: PSPSession, to: PSPSession): StateChange {
  const base = stateOf(from);
  const storage = base.areas.map((area) => ({ ...keyOf(area), kinds: [...STORAGE_KINDS] }));
  return { base, mine: stateOf(to), coverage: { cookies: true, tabs: true, storage } };
}

/** A logout removes or blanks something. A renewal only replaces it. */
export function mayBeLogout(before: PSPSession, after: PSPSession): boolean {
  const kept = new Set(filled(after).map(({ id }) => id));
  return filled(before).some(({ id, kind, name }) => !kept.has(id) && mayBeToken(kind, name));
}

export function wasEmptied(before: PSPSession, after: PSPSession): boolean {
  return filled(after).length === 0 && filled(before).length > 0;
}

function filled(session: PSPSession): Item[] {
  return [...itemsOf(session)].filter(
    ({ kind, secret }) => LOGIN_KINDS.includes(kind) && !(typeof secret === "string" && BLANK.test(secret)),
  );
}
