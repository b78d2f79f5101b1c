import { diffSessions } from "../session/diff.js";
import type { Item } from "../session/items.js";
import type { PSPSession } from "../session/schema.js";

export const LOGIN_KINDS: Item["kind"][] = ["cookie", "localStorage", "sessionStorage", "record"];

/** Any cookie may carry a login. Of stored entries, only the name can tell. */
export function mayBeToken(kind: Item["kind"], name: string): boolean {
  return kind === "cookie" || /token|auth|session|jwt|sid\b|refresh|credential/i.test(name);
}

/** The cookies and token-like entries whose value was replaced, by label. */
export function rotated(before: PSPSession, after: PSPSession): string[] {
  const replaced = diffSessions(before, after).filter(({ kind, fields, subject }) => {
    const name = subject.split(" of ")[0]?.slice(kind.length) ?? "";
    return LOGIN_KINDS.includes(kind) && fields?.includes("value") && mayBeToken(kind, name);
  });
  return [...new Set(replaced.map(({ subject }) => subject))];
}

export function hasRotated(before: PSPSession, after: PSPSession): boolean {
  return before !== after && rotated(before, after).length > 0;
}
