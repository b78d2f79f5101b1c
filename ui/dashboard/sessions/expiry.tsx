import type { JSX } from "preact";
import type { SessionSummary } from "../../../src/contract/api.js";
import { DAY, exact, relative, useNow } from "../data/time.js";

/** Evenly spaced, so that an hour and a year can be told apart on one axis. */
const MARKS = [
  ["now", 0],
  ["day", DAY],
  ["week", 7 * DAY],
  ["month", 30 * DAY],
  ["year", 365 * DAY],
] as const;

function shareOfAxis(ms: number): number {
  let [share, from] = [0, 0];
  for (const [, to] of MARKS.slice(1)) {
    share += Math.min(1, Math.max(0, (ms - from) / (to - from)));
    from = to;
  }
  return share / (MARKS.length - 1);
}

/** Whichever ends first: the session's time to live, or a login cookie. */
export function firstExpiry({ expires, health }: SessionSummary): string | undefined {
  return [expires, ...health.services.map((service) => service.expires)]
    .filter((time) => time !== undefined)
    .sort((a, b) => Date.parse(a) - Date.parse(b))[0];
}

export function ExpiryAxis(): JSX.Element {
  return (
    <div class="expiry">
      <span>Expires</span>
      <div class="expiry-axis" aria-hidden="true">
        {MARKS.map(([name]) => (
          <span key={name}>{name}</span>
        ))}
      </div>
    </div>
  );
}

export function ExpiryBar({ at, otherwise = "never" }: { at?: string; otherwise?: string }): JSX.Element {
  const now = useNow();
  const left = at ? Date.parse(at) - now : Number.POSITIVE_INFINITY;
  const tone = left < DAY ? "bad" : left < 7 * DAY ? "warn" : at ? "info" : "plain";
  return (
    <div class={`expiry ${tone}`} title={at && exact(at)}>
      <span>{at ? relative(at, now) : otherwise}</span>
      <div class="expiry-track">{at && <div style={{ width: `${shareOfAxis(left) * 100}%` }} />}</div>
    </div>
  );
}
