import { isRecord } from "../base/json.js";

/** What a probe saw, over HTTP or in a browser. */
export interface Answer {
  status: number;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  /** Where its redirects ended, or pointed when they were not followed. Absent if there was none. */
  redirectedTo?: string;
  /** Absent if it could not be read. */
  body?: string;
  /** The body is only the start. */
  truncated?: boolean;
  /** From a browser: the texts that each of the probe's `css:` selectors found, by the whole selector. */
  selected?: Record<string, string[]>;
  /** From a browser, when this is the page itself and not one of its requests. */
  page?: { asksPassword: boolean };
}

/** Undefined if the body is not JSON. */
export function jsonOf({ body }: Answer): unknown {
  try {
    // Some APIs put `)]}'` first, against script inclusion.
    return JSON.parse((body ?? "").replace(/^\)\]\}',?/, ""));
  } catch {
    return undefined;
  }
}

/** A path is keys and indexes joined by dots, such as `accounts.0.email`. `$` is the whole value. */
export function valueAt(json: unknown, path: string): unknown {
  let value = json;
  for (const key of path.replace(/^\$/, "").match(/[^.[\]]+/g) ?? []) {
    if (!(isRecord(value) || Array.isArray(value)) || !Object.hasOwn(value, key)) return undefined;
    value = (value as Record<string, unknown>)[key];
  }
  return value;
}

export function select(answer: Answer, selector: string): string[] {
  return [rawSelection(answer, selector)]
    .flat()
    .filter((value) => typeof value === "string" || typeof value === "number")
    .map((value) => String(value).trim())
    .filter(Boolean);
}

function rawSelection(answer: Answer, selector: string): unknown {
  const argument = selector.slice(selector.indexOf(":") + 1);
  if (selector.startsWith("json:")) return valueAt(jsonOf(answer), argument);
  if (selector.startsWith("header:")) return answer.headers[argument.toLowerCase()];
  if (selector.startsWith("css:")) return answer.selected?.[selector];
  const [before = "", after = ""] = argument.split("*");
  const body = `${answer.body ?? ""}\n`;
  const start = body.indexOf(before);
  const end = start < 0 ? -1 : body.indexOf(after || "\n", start + before.length);
  return end < 0 ? undefined : body.slice(start + before.length, end);
}
