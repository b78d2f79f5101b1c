import type { Report } from "../base/report.js";
import { addLoss, addNotice } from "../session/loose.js";

/** One copied request. Header names are in lower case. */
export interface Request {
  url?: string;
  headers: [name: string, value: string][];
  /** Cookies that it gives as records. */
  cookies?: object[];
}

export function splitHeader(line: string): [string, string] {
  const at = line.indexOf(":", 1);
  return [line.slice(0, Math.max(at, 0)).trim().toLowerCase(), line.slice(at + 1).trim()];
}

interface Pair {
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
  addNotice(
    report,
    "value_assumed",
    "A request does not give its cookies' attributes, so they became session cookies with the path / " +
      "and without HttpOnly. Those that name no domain belong to the request's host alone.",
  );
}

export function reportAuthorizationLoss(report: Report, host: string): void {
  const subject = `the Authorization header sent to ${host}`;
  if (report.losses.some((loss) => loss.subject === subject)) return;
  const fix = "If the login depends on it, capture the browser with psp capture.";
  addLoss(
    report,
    "not_captured",
    subject,
    "A session holds what a browser stores, and not a request's headers.",
    fix,
  );
}
