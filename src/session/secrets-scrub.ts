import { isRecord } from "../base/json.js";
import { looksRandom, SHORTEST_SECRET } from "./secrets.js";

export const HIDDEN = "[secret]";
/** A value that was cut short is still recognised from this many of its first characters. */
const RECOGNISED_FROM = 20;

/** Remembers secret values, and takes them out of text in their usual encodings. */
export class Scrubber {
  readonly #known = new Set<string>();
  readonly #public = new Set<string>();
  /** Every form of every secret, by its first characters, so that text is read only once. */
  readonly #forms = new Map<string, string[]>();

  /** Names something that a site stores but that is meant to be seen, such as whose login it is. */
  allow(value: string): void {
    this.#public.add(value);
  }

  /** Returns whether any of them was new. */
  add(secrets: Iterable<string>): boolean {
    const before = this.#known.size;
    for (const secret of secrets) {
      if (this.#known.has(secret) || this.#public.has(secret)) continue;
      this.#known.add(secret);
      for (const form of formsOf(secret)) {
        if (form.length < SHORTEST_SECRET) continue;
        const start = form.slice(0, SHORTEST_SECRET);
        const alike = this.#forms.get(start);
        if (alike) alike.push(form);
        else this.#forms.set(start, [form]);
      }
    }
    return this.#known.size > before;
  }

  text(text: string): string {
    let result = "";
    let hiddenTo = 0;
    for (let at = 0; at + SHORTEST_SECRET <= text.length; at++) {
      const end = at + this.#lengthAt(text, at);
      if (end === at) continue;
      if (at >= hiddenTo) result += text.slice(hiddenTo, at) + HIDDEN;
      hiddenTo = Math.max(hiddenTo, end);
    }
    return result + text.slice(hiddenTo);
  }

  /** A copy of a JSON value with every string scrubbed. */
  value<T>(value: T): T {
    if (typeof value === "string") return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item) => this.value(item)) as T;
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.value(item)])) as T;
  }

  #lengthAt(text: string, at: number): number {
    let longest = 0;
    for (const form of this.#forms.get(text.slice(at, at + SHORTEST_SECRET)) ?? []) {
      let length = SHORTEST_SECRET;
      while (length < form.length && form[length] === text[at + length]) length++;
      if (length === form.length || length >= RECOGNISED_FROM) longest = Math.max(longest, length);
    }
    return longest;
  }
}

/** For when the secrets are not all known: hides whatever could be one. */
export function hideRandomRuns(text: string): string {
  return text.replace(/[\w+-]{16,}/g, (run) => (looksRandom(run) ? HIDDEN : run));
}

function formsOf(secret: string): Set<string> {
  const bytes = Buffer.from(secret);
  // Through the bytes, since a lone surrogate cannot be URL-encoded.
  const url = encodeURIComponent(bytes.toString());
  const json = JSON.stringify(secret).slice(1, -1);
  // Inside a longer text, its base64 depends on where it starts. The edges mix with their neighbours.
  const base64 = [0, 1, 2].map((skip) => {
    const rest = bytes.subarray(skip);
    return rest.subarray(0, rest.length - (rest.length % 3)).toString("base64");
  });
  return new Set([
    secret,
    url,
    url.replace(/%../g, (escaped) => escaped.toLowerCase()),
    encodeURIComponent(url),
    new URLSearchParams({ "": secret }).toString().slice(1),
    json,
    json.replaceAll("/", "\\/"),
    bytes.toString("hex"),
    bytes.toString("base64"),
    bytes.toString("base64url"),
    ...base64,
    ...base64.map((form) => form.replaceAll("+", "-").replaceAll("/", "_")),
  ]);
}
