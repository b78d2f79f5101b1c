import { useEffect, useState } from "preact/hooks";
import { plural } from "../../../src/base/words.js";

export const DAY = 86_400_000;

const UNITS = [
  ["year", 365 * DAY, 2],
  ["month", 30 * DAY, 2],
  ["day", DAY, 1],
  ["hour", 3_600_000, 1],
  ["minute", 60_000, 1],
] as const;

export function spanOf(ms: number): string {
  const [name, size] = UNITS.find(([, size, least]) => ms >= size * least * 0.98) ?? ["second", 1000];
  return plural(Math.max(0, Math.round(ms / size)), name);
}

export function relative(iso: string, now: number): string {
  const ahead = Date.parse(iso) - now;
  if (ahead <= 5000 && ahead > -60_000) return "just now";
  return ahead > 0 ? `in ${spanOf(ahead)}` : `${spanOf(-ahead)} ago`;
}

export const exact = (time: string | number): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The time, and a new render of the caller as it passes. */
export function useNow(everyMs = 15_000): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}
