// Dates as text. `Date.parse` alone would read many of them in this machine's zone, or in the wrong century.

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH = `(?<month>(?:${MONTHS.join("|")})[a-z]*)\\.?`;
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? */i;
const TIME =
  /(?:,? +(?:at +)?|T)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([ap])m)? ?(z|ut|[a-z]{3,4})? ?(?:([+-]\d\d):?(\d\d)?(?: [a-z]+)?)?(?: \(.*\))?/i;
// Hours from UTC. The American names mean what RFC 822 says.
const ZONES: Record<string, number> = {
  ...{ z: 0, ut: 0, utc: 0, gmt: 0, cet: 1, cest: 2, eet: 2, eest: 3, msk: 3, jst: 9, kst: 9 },
  ...{ est: -5, edt: -4, cst: -6, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 },
};
const DAYS = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/,
  new RegExp(`^(?<day>\\d\\d?)[ -]${MONTH},?[ -](?<year>\\d{4}|\\d\\d)$`, "i"),
  new RegExp(`^${MONTH} (?<day>\\d\\d?),? (?<year>\\d{4})$`, "i"),
];

/** Unix seconds. A date with no zone is taken as UTC. An ambiguous one, such as 01/02/2040, is not read. */
export function dateSeconds(given: string): number | undefined {
  // Windows PowerShell's ConvertTo-Json. Its number is in UTC, whatever offset follows.
  const dotNet = /^\/Date\((-?\d+)(?:[+-]\d{4})?\)\/$/.exec(given);
  if (dotNet) return Number(dotNet[1]) / 1000;

  const text = given.replace(/\s+/g, " ").replace(WEEKDAY, "");
  const [clock = "", hour = "0", minute = 0, second = 0, half, zoneName = "z", zone = "0", zoneMinutes = 0] =
    TIME.exec(text) ?? [];
  // C's asctime puts the year after the time.
  const midnight = midnightOf(text.replace(clock, " ").replace(/ +/g, " ").trim());
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const named = ZONES[zoneName.toLowerCase()];
  if (midnight === undefined || named === undefined || hours > 24 || Number(minute) > 59) return undefined;
  const offset = (named + Number(zone)) * 60 + Number(zoneMinutes) * (zone.startsWith("-") ? -1 : 1);
  return midnight + (hours * 60 + Number(minute) - offset) * 60 + Number(second);
}

function midnightOf(text: string): number | undefined {
  const parts = DAYS.map((form) => form.exec(text)?.groups).find(Boolean) ?? numericDay(text);
  if (!parts) return undefined;
  const { year = "", month = "", day = "" } = parts;
  const monthIndex = /\d/.test(month) ? Number(month) - 1 : MONTHS.indexOf(month.slice(0, 3).toLowerCase());
  // RFC 6265 5.1.1 gives the century of a two-digit year.
  const century = year.length > 2 ? 0 : Number(year) < 70 ? 2000 : 1900;
  const date = new Date(0);
  date.setUTCFullYear(century + Number(year), monthIndex, Number(day));
  return date.getUTCMonth() === monthIndex ? date.getTime() / 1000 : undefined;
}

/** Day and month in either order, where only one order makes a date or both make the same. */
function numericDay(text: string): Record<string, string> | undefined {
  const [, first, second, year] = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/.exec(text) ?? [];
  if (!first || !second || !year) return undefined;
  if (Number(first) > 12 || Number(first) === Number(second)) return { year, month: second, day: first };
  return Number(second) > 12 ? { year, month: first, day: second } : undefined;
}
