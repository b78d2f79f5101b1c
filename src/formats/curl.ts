import { PspError } from "../base/errors.js";
import type { Report } from "../base/report.js";
import { lose } from "../session/loose.js";
import { readCookies, withoutRepeats } from "../session/loose-cookie.js";
import type { PSPCookie } from "../session/schema.js";
import { emptyState } from "../session/state.js";
import { webOrigin } from "../session/storage-key.js";
import type { Reader } from "./format.js";
import { cookiePairs, loseAuthorization, noteAssumedAttributes } from "./headers.js";
import { splitCommands } from "./shell.js";

interface Request {
  url?: string;
  headers: [name: string, value: string][];
}

const COMMAND = /^[ \t]*(?:[$>] +)?curl(?:\.exe)?\s/im;
const COOKIE_LINE = /^[ \t>]*cookie *:/im;
const BARE_PAIRS = /^[^\s=;:"'<{[#]+=[^\n]*$/;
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

function splitHeader(line: string): [string, string] {
  const at = line.indexOf(":", 1);
  return [line.slice(0, Math.max(at, 0)).trim().toLowerCase(), line.slice(at + 1).trim()];
}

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
    else if (webOrigin(word)) request.url ??= word;
    else if (/^([\w-]+(\.[\w-]+)+|localhost)(:\d+)?(\/|$)/.test(word)) host ??= `http://${word}`;
  }
  return { ...request, url: request.url ?? host };
}

/** A Cookie header with or without its name, or all of a request's headers. */
function fromHeaders(text: string): Request {
  if (!COOKIE_LINE.test(text)) return { headers: [["cookie", text]] };
  const headers = text.split(/[\r\n]+/).map((line) => splitHeader(line.replace(/^[\s>]+/, "")));
  const find = (name: string): string | undefined => headers.find(([known]) => known === name)?.[1];
  const host = find("host") ?? find(":authority");
  const local = /^((.+\.)?localhost|127\.0\.0\.1)(:|$)/.test(host ?? "");
  return { headers, url: host && `${find(":scheme") ?? (local ? "http" : "https")}://${host}` };
}

function requestsIn(text: string): Request[] {
  const start = text.search(COMMAND);
  if (start < 0) return [fromHeaders(text)];
  const commands = splitCommands(text.slice(start));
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

function cookiesOf({ url, headers }: Request, fallback: string | undefined, report: Report): PSPCookie[] {
  const origin = webOrigin(url ?? "") ?? fallback;
  if (!origin) {
    throw new PspError(
      "invalid_input",
      "This is a Cookie header, which does not say what site its cookies belong to.",
      "Name the site: psp convert --url https://example.com --input FILE --output session.psp.json",
    );
  }
  const records = headers.flatMap(([name, value]) => {
    if (name === "authorization") loseAuthorization(report, new URL(origin).host);
    if (name !== "cookie" || value === "") return [];
    if (value.includes("=")) return cookiePairs(value);
    lose(report, "not_captured", "the cookie file that the command names", "PSP reads only the command.");
    return [];
  });
  if (records.length > 0) noteAssumedAttributes(report);
  return readCookies(records, report, { url: origin });
}

/** A command from "Copy as cURL", or a Cookie header. It is parsed, and never run. */
export const curl: Reader = {
  name: "curl",
  source: { type: "manual", captureMethod: "manual" },
  recognises: (input) =>
    typeof input === "string" &&
    (COMMAND.test(input) || COOKIE_LINE.test(input) || BARE_PAIRS.test(input.trim())),
  read(input, report, hints) {
    const requests = requestsIn(String(input).trim());
    const cookies = requests.flatMap((request) => cookiesOf(request, hints.url, report));
    const userAgent = requests
      .flatMap(({ headers }) => headers)
      .findLast(([name]) => name === "user-agent")?.[1];
    return { state: { ...emptyState(), cookies: withoutRepeats(cookies, report) }, context: { userAgent } };
  },
};
