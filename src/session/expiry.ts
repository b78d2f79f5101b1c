import { badUsage, PspError } from "../base/errors.js";
import type { PSPSession } from "./schema.js";

export const DEFAULT_TTL = "30d";

const UNITS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5, y: 31536e6 };
const LONGEST_MS = 1000 * 31536e6;

/** Milliseconds in a text such as `90s`, `15m`, `7d` or `1h30m`. */
export function parseDuration(text: string): number {
  const compact = text.toLowerCase().replaceAll(" ", "");
  const parts = [...compact.matchAll(/(\d+(?:\.\d+)?)(ms|[smhdwy])/gy)];
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNITS[unit ?? ""] ?? 0), 0);
  const whole = parts.length > 0 && parts.map(([part]) => part).join("") === compact;
  if (!(whole || compact === "0") || total > LONGEST_MS) {
    throw badUsage(
      `${JSON.stringify(text)} is not a length of time.`,
      "Write a number and a unit, such as 90s, 15m, 12h or 7d.",
    );
  }
  return Math.round(total);
}

/** When a session saved at `now` expires. `ttl` is a duration, or `never`. */
export function expiryAfter(ttl: string, now: Date = new Date()): string | undefined {
  if (ttl.trim().toLowerCase() === "never") return undefined;
  const ms = parseDuration(ttl);
  if (ms === 0) {
    throw badUsage(
      "A time to live of zero would expire the session at once.",
      "Use a length of time such as 7d, or never.",
    );
  }
  return new Date(now.getTime() + ms).toISOString();
}

/** A file that was given an hour to live does not get a month by being imported. */
export function ttlOf({ timestamps: { updated, expires } }: PSPSession): string | undefined {
  const seconds = Math.round((Date.parse(expires ?? "") - Date.parse(updated)) / 1000);
  const days = seconds / 86_400;
  if (!(seconds > 0)) return undefined;
  if (days > 36_500) return "never";
  return Number.isInteger(days) ? `${days}d` : `${seconds}s`;
}

export function isExpired({ timestamps }: Pick<PSPSession, "timestamps">): boolean {
  return timestamps.expires !== undefined && Date.parse(timestamps.expires) <= Date.now();
}

export function refuseExpired(session: Pick<PSPSession, "name" | "timestamps">): void {
  if (!isExpired(session)) return;
  throw new PspError(
    "session_expired",
    `The session ${JSON.stringify(session.name)} expired at ${session.timestamps.expires}.`,
    "Log in and capture it again, or pass --allow-expired to use it as it is.",
  );
}
