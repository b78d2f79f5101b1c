import { PspError } from "../base/errors.js";
import type { Loss } from "../base/report.js";
import { SECONDS_TO_2001 } from "../session/dates.js";
import type { PSPCookie } from "../session/schema.js";

// The layout is described in https://github.com/libyal/dtformats ("Safari Cookies").
const PAGE_SIGNATURE = 0x100;
const RECORD_HEADER = 56;
const FLAGS = { secure: 1, httpOnly: 4 };

/** Reads Cookies.binarycookies. A damaged cookie is added to `losses`; a damaged file is `profile_unreadable`. */
export function readSafariCookies(file: Buffer, losses: Loss[]): PSPCookie[] {
  return pagesOf(file).flatMap((page, pageIndex) =>
    recordsOf(page).flatMap((record, index) => {
      const cookie = cookieOf(record);
      if (cookie) return cookie;
      const subject = `cookie ${index + 1} on page ${pageIndex + 1} of Safari's file`;
      losses.push({ code: "cookie_invalid", subject, reason: "Its record is damaged." });
      return [];
    }),
  );
}

function damaged(reason: string): PspError {
  return new PspError(
    "profile_unreadable",
    `This is not a whole Safari cookie file: ${reason}.`,
    "Quit Safari and try again, or check that --profile names a Cookies.binarycookies file.",
  );
}

function pagesOf(file: Buffer): Buffer[] {
  if (file.length < 8 || file.toString("latin1", 0, 4) !== "cook") throw damaged("it does not start as one");
  const count = file.readUInt32BE(4);
  let end = 8 + 4 * count;
  if (end > file.length) throw damaged("its list of pages is cut short");
  return Array.from({ length: count }, (_, index) => {
    const start = end;
    end += file.readUInt32BE(8 + 4 * index);
    if (end > file.length) throw damaged("a page is cut short");
    return file.subarray(start, end);
  });
}

/** Each record ends where the next begins at the latest, so that no byte is read twice. */
function recordsOf(page: Buffer): Buffer[] {
  if (page.length < 8 || page.readUInt32BE(0) !== PAGE_SIGNATURE) throw damaged("a page has no signature");
  const count = page.readUInt32LE(4);
  if (8 + 4 * count > page.length) throw damaged("a page's list of cookies is cut short");
  const starts = Array.from({ length: count }, (_, index) => page.readUInt32LE(8 + 4 * index));
  return starts.sort((a, b) => a - b).map((start, index) => page.subarray(start, starts[index + 1]));
}

function cookieOf(space: Buffer): PSPCookie | undefined {
  const size = space.length < RECORD_HEADER ? 0 : space.readUInt32LE(0);
  if (size < RECORD_HEADER || size > space.length) return undefined;
  const record = space.subarray(0, size);
  const [domain, name, path, value] = [16, 20, 24, 28].map((field) => {
    const start = record.readUInt32LE(field);
    const end = start < RECORD_HEADER || start >= size ? -1 : record.indexOf(0, start);
    return end < 0 ? undefined : record.toString("utf8", start, end);
  });
  const expiry = record.readDoubleLE(40);
  if (!domain || name === undefined || path === undefined || value === undefined || !Number.isFinite(expiry))
    return undefined;
  const flags = record.readUInt32LE(8);
  return {
    name,
    value,
    domain,
    path: path || "/",
    expires: expiry === 0 ? -1 : Math.max(0, expiry + SECONDS_TO_2001),
    httpOnly: (flags & FLAGS.httpOnly) !== 0,
    secure: (flags & FLAGS.secure) !== 0,
    sameSite: "Lax",
    sameSiteUnspecified: true,
  };
}
