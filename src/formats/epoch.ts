import type { Report } from "../base/report.js";
import { isSessionCookie } from "../session/cookies.js";
import { SECONDS_FROM_1601, SECONDS_TO_2001 } from "../session/dates.js";
import { addNotice } from "../session/loose.js";
import type { PSPCookie } from "../session/schema.js";

const YEAR = 365 * 86_400;

/**
 * Seconds since 2001 (Safari) or 1601 (Chrome) are valid Unix times too, so only a whole jar can
 * tell: none of its expiries makes sense as it stands, and some fall near today on the other clock.
 */
export function onUnixClock(cookies: PSPCookie[], report: Report): PSPCookie[] {
  const now = Date.now() / 1000;
  const times = cookies.flatMap((cookie) => (isSessionCookie(cookie) ? [] : Number(cookie.expires)));
  const near = (shift: number, years: number): boolean =>
    times.some((time) => time + shift > now - YEAR && time + shift < now + years * YEAR);
  const shifted = (shift: number, epoch: string): PSPCookie[] => {
    addNotice(
      report,
      "value_assumed",
      `The cookies' expiries were taken to count from ${epoch}, not from 1970.`,
    );
    return cookies.map((cookie) =>
      isSessionCookie(cookie) ? cookie : { ...cookie, expires: Number(cookie.expires) + shift },
    );
  };

  if (times.every((time) => time > SECONDS_FROM_1601) && near(-SECONDS_FROM_1601, 20))
    return shifted(-SECONDS_FROM_1601, "1601");
  if (!times.every((time) => time < now - YEAR)) return cookies;
  if (near(SECONDS_TO_2001, 2)) return shifted(SECONDS_TO_2001, "2001");
  // A later expiry could be a past date that a site chose to delete the cookie, which must stay expired.
  if (near(SECONDS_TO_2001, 15)) {
    const message = `Every lasting cookie expired long ago. If the file counts from 2001, as Safari does, add ${SECONDS_TO_2001} to each expiry.`;
    addNotice(report, "value_assumed", message);
  }
  return cookies;
}
