import { PspError } from "../base/errors.js";
import type { Report } from "../base/report.js";
import { addLoss } from "../session/loose.js";
import { readCookies, withoutRepeats } from "../session/loose-cookie.js";
import type { PSPCookie } from "../session/schema.js";
import { emptyState } from "../session/state.js";
import { webOrigin } from "../session/storage-key.js";
import type { Reader } from "./format.js";
import { fromHeaderText, isHeaderText } from "./header-text.js";
import {
  cookiePairs,
  noteAssumedAttributes,
  type Request,
  reportAuthorizationLoss,
  splitHeader,
} from "./headers.js";
import { fromWebRequest, WEB_REQUEST } from "./powershell.js";
import { splitCommands } from "./shell.js";

const COMMAND = /^[ \t]*(?:[$>%] +|(?:PS )?[A-Z]:\\[^>\n]*> *)?curl(?:\.exe)?\s/im;
const AS_HEADER = new Map([
  ["-b", "cookie"],
  ["--cookie", "cookie"],
  ["-A", "user-agent"],
  ["--user-agent", "user-agent"],
  ["-u", "authorization"],
  ["--user", "authorization"],
  ["--oauth2-bearer", "authorization"],
]);
// Options whose argument must not be taken for the URL.
const TAKES_ARGUMENT =
  /^(-[cdeFmoTwxX]|--(data.*|form.*|json|referer|(pre)?proxy|request|output|cookie-jar|resolve))$/;

function fromCommand(given: string[]): Request {
  const request: Request = { headers: [] };
  let host: string | undefined;
  for (let index = 0; index < given.length; index++) {
    const word = given[index] ?? "";
    // An argument may be joined to its option (-bVALUE, --cookie=VALUE), and short options to each other.
    const parts = /^(--[\w-]+)=(.*)$/s.exec(word) ?? /^-[sSLkviIfgG]*([bAuH])(.+)?$/s.exec(word);
    const option = parts?.[1]?.replace(/^(?!-)/, "-") ?? word;
    const argument = (): string => parts?.[2] ?? given[++index] ?? "";
    const header = AS_HEADER.get(option);
    if (header) request.headers.push([header, argument()]);
    else if (option === "-H" || option === "--header") request.headers.push(splitHeader(argument()));
    else if (option === "--url") request.url = argument();
    else if (TAKES_ARGUMENT.test(option)) argument();
    else if (/^(http|ws)s?:\/\//i.test(word)) request.url ??= word;
    else if (/^([\w-]+(\.[\w-]+)+|localhost)(:\d+)?(\/|$)/.test(word)) host ??= `http://${word}`;
  }
  return { ...request, url: request.url ?? host };
}

function requestsIn(text: string, siteUrl: string | undefined): Request[] {
  const start = text.search(COMMAND);
  if (start < 0) return [WEB_REQUEST.test(text) ? fromWebRequest(text) : fromHeaderText(text, siteUrl)];
  const commands = splitCommands(text.slice(start).replace(/[A-Z]:\\[^>\n]*>(?= *curl)/i, ""));
  if (!commands) {
    throw new PspError(
      "invalid_input",
      "The curl command is cut short: a quote is left open.",
      "Copy all of it again.",
    );
  }
  return commands.flatMap((words) => {
    const at = words.findIndex((word) => /^curl(\.exe)?$/i.test(word));
    return at < 0 ? [] : fromCommand(words.slice(at + 1));
  });
}

function cookiesOf(request: Request, fallback: string | undefined, report: Report): PSPCookie[] {
  const origin = webOrigin(request.url?.replace(/^ws/i, "http") ?? "") ?? fallback;
  const pairs = request.headers.flatMap(([name, value]) => {
    if (name === "authorization") reportAuthorizationLoss(report, origin ? new URL(origin).host : "the site");
    if (name === "set-cookie") {
      const reason = "PSP reads the cookies that a request sent, and not a reply's.";
      addLoss(
        report,
        "not_captured",
        "a Set-Cookie header",
        reason,
        "Copy a later request, or export a HAR.",
      );
    }
    if (name !== "cookie" || value === "") return [];
    if (value.includes("=")) return cookiePairs(value);
    const subject = "the cookie file or variable that the command names";
    addLoss(report, "not_captured", subject, "PSP reads only the command.");
    return [];
  });
  if (pairs.length > 0 && !origin) {
    throw new PspError(
      "invalid_input",
      "This is a Cookie header, which does not say what site its cookies belong to.",
      "Name the site: psp convert --url https://example.com --input FILE --output session.psp.json",
    );
  }
  const secure = origin?.startsWith("https:");
  const records = [...pairs, ...(request.cookies ?? []).map((cookie) => ({ ...cookie, secure }))];
  if (records.length > 0) noteAssumedAttributes(report);
  return readCookies(records, report, { url: origin });
}

/** A command from "Copy as cURL" or "Copy as PowerShell", or a Cookie header. It is parsed, and never run. */
export const curl: Reader = {
  name: "curl",
  source: { type: "manual", captureMethod: "manual" },
  recognises: (input) =>
    typeof input === "string" && (COMMAND.test(input) || WEB_REQUEST.test(input) || isHeaderText(input)),
  read(input, report, hints) {
    const requests = requestsIn(String(input).trim(), hints.url);
    const cookies = requests.flatMap((request) => cookiesOf(request, hints.url, report));
    const userAgent = requests
      .flatMap(({ headers }) => headers)
      .findLast(([name]) => name === "user-agent")?.[1];
    return { state: { ...emptyState(), cookies: withoutRepeats(cookies, report) }, context: { userAgent } };
  },
};
