import { jsonOrNothing } from "../base/json.js";
import { itemsOf } from "./items.js";
import type { PSPRecord, PSPSession } from "./schema.js";

// Which stored values are secrets. Taking them all would shred a page's text, since sites also
// store "1", "en-US" and the user's name.

export const SHORTEST_SECRET = 8;
const LONG = 16;
/** Longer text is a document or an image, unless its name says otherwise. */
const LONGEST_UNNAMED = 8192;
const MAX_DEPTH = 24;

const SECRET_NAME =
  /token|auth(?!or(?!i[sz]))|sess|sid$|jwt|secret|[cx]srf|credential|refresh|bearer|nonce|verifier|key$/i;
const DESCRIBING_NAME =
  /(name|user|login|e-?mail|locale|lang|language|theme|title|slug|role|state|status|type|mode|provider)$/i;
const ID_NAME = /^(id|.*[_.-]id|u?uid|guid)$|[a-z]I[dD]s?$/;
const ORDINARY = [
  /^[^@\s]+@[\w.-]+\.[a-z]{2,}$/i, // an email address
  /^\d{4}-\d\d-\d\d[\dT:.Z+-]*$/, // a date
  /^[A-Z][a-z]+(\/[A-Z][A-Za-z_-]+)+$/, // a time zone
  /^((un)?authenticated|anonymous|undefined|accepted|disabled|verified|required)$/i,
  /^\d{1,13}$/, // a count or a timestamp
];
const WORDS = /^[A-Z]?[a-z]+([ ._/-]?[A-Z][a-z]{2,}|[ ._/-][a-z]+)*([ ._-]?\d{1,4})?$/;
const TOKEN_LIKE_RUN = /[\w+-]{16,}/g;

interface ValueSource {
  name: string;
  /** Its name, or its being HttpOnly, says that it is a credential. */
  isCredential: boolean;
  /** A whole cookie or storage entry, and not a part of one. */
  whole: boolean;
  depth: number;
}

export function secretsOfSession(session: PSPSession): Set<string> {
  const found = new Set<string>();
  for (const { kind, name, details, secret } of itemsOf(session)) {
    if (kind === "cookie" || kind === "localStorage" || kind === "sessionStorage" || kind === "passkey")
      collect(
        secret,
        { ...entry(name), isCredential: details.httpOnly === true || SECRET_NAME.test(name) },
        found,
      );
    else if (kind === "record") collectRecord(name, secret as PSPRecord, found);
    else if (kind === "tab") collect(secret, entry(""), found);
  }
  return found;
}

function entry(name: string): ValueSource {
  return { name, isCredential: SECRET_NAME.test(name), whole: true, depth: 0 };
}

function collectRecord(store: string, { key, value }: PSPRecord, found: Set<string>): void {
  const name = typeof key === "string" ? key : "";
  const inTokenStore = SECRET_NAME.test(store);
  if (inTokenStore) collect(key, { ...entry(""), whole: false }, found);
  collect(value, { ...entry(name), isCredential: inTokenStore || SECRET_NAME.test(name) }, found);
}

function collect(value: unknown, source: ValueSource, found: Set<string>): void {
  if (source.depth > MAX_DEPTH) return;
  if (typeof value === "string") collectText(value, source, found);
  else if (Array.isArray(value)) for (const item of value) collect(item, within(source), found);
  else if (typeof value === "object" && value !== null)
    for (const [name, item] of Object.entries(value)) collect(item, field(source, name), found);
}

function within(source: ValueSource): ValueSource {
  return { ...source, whole: false, depth: source.depth + 1 };
}

/** In `session: { id }` and `token: { value }`, the outer name shows that the value is a secret. */
function field(parent: ValueSource, name: string): ValueSource {
  const isCredential =
    SECRET_NAME.test(name) || (parent.isCredential && /^(id|v|value|data|access)$/i.test(name));
  return { ...within(parent), name, isCredential };
}

function collectText(text: string, source: ValueSource, found: Set<string>): void {
  const { name, isCredential, whole } = source;
  if (text.length < SHORTEST_SECRET) return;
  const parsed = parseJson(text);
  if (parsed !== undefined) {
    collect(parsed, { ...source, depth: source.depth + 1 }, found);
    return;
  }
  const unescaped = percentDecoded(text);
  if (unescaped !== text) {
    const before = found.size;
    collect(unescaped, { ...source, depth: source.depth + 1 }, found);
    if (found.size > before || found.has(unescaped)) found.add(text);
    return;
  }
  if (text.length > LONGEST_UNNAMED && !isCredential) return;
  if (/^https?:\/\//.test(text) || /^[\w.-]+=[^=]+&/.test(text)) {
    for (const [key, part] of new URLSearchParams(text.replace(/^http[^?#]*[?#]?/, "").replace("#", "&")))
      collect(part, field(source, key), found);
    if (!isCredential) return;
  }
  if (ORDINARY.some((shape) => shape.test(text)) && !(isCredential && /^\d+$/.test(text))) return;
  if (!whole && /^[A-Z]?[a-z]{1,15}$/.test(text)) return;
  // Pages link to their records by id.
  if (!isCredential && !whole && ID_NAME.test(name)) return;
  if (WORDS.test(text) && (DESCRIBING_NAME.test(name) || !(isCredential || (whole && text.length >= LONG))))
    return;

  if (!/\s/.test(text) && (isCredential || looksRandom(text) || (whole && text.length >= LONG)))
    found.add(text);
  // A signed value, a JWT or "Bearer ..." has parts that are shown alone.
  for (const run of text.match(TOKEN_LIKE_RUN) ?? []) if (looksRandom(run)) found.add(run);
  const packed = /^(?:base64-)?(eyJ[\w+/-]+)=*$/.exec(text)?.[1];
  if (packed) collect(parseJson(Buffer.from(packed, "base64").toString()), within(source), found);
}

export function looksRandom(text: string): boolean {
  if (text.length < 12 || WORDS.test(text)) return false;
  return (/\d/.test(text) && /[a-z]/i.test(text)) || (text.match(/[a-z][A-Z]/g) ?? []).length > 2;
}

function parseJson(text: string): unknown {
  return /^\s*["[{]/.test(text) ? jsonOrNothing(text) : undefined;
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
