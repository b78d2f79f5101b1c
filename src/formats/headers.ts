import type { Report } from "../base/report.js";
import { lose, note } from "../session/loose.js";

export interface Pair {
  name: string;
  value: string;
}

/** Text with no equals sign is the value of a nameless cookie (RFC 6265bis 5.6). */
export function splitPair(text: string): Pair {
  const at = text.indexOf("=");
  return { name: text.slice(0, Math.max(at, 0)).trim(), value: text.slice(at + 1).trim() };
}

export function cookiePairs(header: string): Pair[] {
  return header
    .split(";")
    .filter((part) => part.trim() !== "")
    .map(splitPair);
}

export function noteAssumedAttributes(report: Report): void {
  note(
    report,
    "value_assumed",
    "A Cookie header holds only names and values, so its cookies became session cookies of the " +
      "request's host alone, with the path / and without HttpOnly.",
  );
}

export function loseAuthorization(report: Report, host: string): void {
  const subject = `the Authorization header sent to ${host}`;
  if (report.losses.some((loss) => loss.subject === subject)) return;
  const fix = "If the login depends on it, capture the browser with psp capture.";
  lose(
    report,
    "not_captured",
    subject,
    "A session holds what a browser stores, and not a request's headers.",
    fix,
  );
}
