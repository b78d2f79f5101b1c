import type { Status } from "../contract/manifest.js";
import type { Probe } from "../contract/setup.js";
import { withoutQuery } from "../session/items.js";
import { type Answer, jsonOf, select, valueAt } from "./answer.js";

export interface Verdict {
  status: Status;
  /** Why, in words that quote nothing from the site or the probe. */
  detail: string;
  identity?: string;
  scopes?: string[];
}

const LOGIN_PATH =
  /(^|[/._-])(log[_-]?[io]n|sign[_-]?[io]n|servicelogin|sso|saml2?|oauth2?|auth|authori[sz]e|authenticate|sessions?\/new)($|[/.;])/i;
const LOGIN_HOST = /^(login|signin|sso|auth|idp?|identity|accounts?)\./;

export function judge(probe: Probe, answer: Answer): Verdict {
  const verdict = judgeStatus(probe, answer);
  if (verdict.status !== "authenticated") return verdict;
  const [identity] = probe.identity ? select(answer, probe.identity) : [];
  // Many sites answer a stranger with 200 and an empty user.
  if (probe.identity && !identity) return unknown("The identity selector found nothing in the answer.");
  const scopes = probe.scopes ? select(answer, probe.scopes).flatMap((text) => text.split(/[\s,]+/)) : [];
  return { ...verdict, identity, scopes: [...new Set(scopes.filter(Boolean))] };
}

function judgeStatus(probe: Probe, answer: Answer): Verdict {
  const { status, redirectedTo, page } = answer;
  const url = page ? probe.url : (probe.request ?? probe.url);
  // A rule about the awaited request says nothing of the page that did not make it.
  const missed = Boolean(page && probe.request);
  const rule = missed && probe.rule?.type !== "redirect" ? undefined : probe.rule;
  const answered = `The site answered ${status}.`;
  if (answer.headers["cf-mitigated"]) return unknown("The site answered with a challenge for bots.");
  if (rule?.type === "status" && rule.loggedOut.includes(status)) return decided(false, answered);
  if (rule?.type === "status" && rule.loggedIn.includes(status) && (status >= 300 || !redirectedTo))
    return decided(true, answered);
  if (redirectedTo) {
    const learned = rule?.type === "redirect" && withoutQuery(rule.loggedOut) === withoutQuery(redirectedTo);
    if (learned || isLoginPage(new URL(redirectedTo), new URL(url)))
      return decided(false, "The site redirected to a login page.");
  }
  if (status === 401 || status === 403) return decided(false, answered);
  if (status >= 300 && status < 400) return unknown("The site redirected off the site, or without end.");
  if (status < 200 || status >= 300) return unknown(answered);

  if (page?.asksPassword && rule?.type !== "text") return decided(false, "The page asked for a password.");
  if (missed) return unknown("The page did not make the request that shows a login.");

  if (rule?.type === "json") {
    const json = jsonOf(answer);
    if (json === undefined) return unknown("The answer was not whole JSON.");
    const filled = isFilled(valueAt(json, rule.path));
    return decided(filled, `The field that shows a login was ${filled ? "filled" : "empty"}.`);
  }
  if (rule?.type === "text") {
    const found = answer.body?.includes(rule.marker) ?? false;
    if (!found && (answer.body === undefined || answer.truncated))
      return unknown("The answer was not whole.");
    const detail = `The text that shows a ${rule.means === "loggedIn" ? "login" : "logout"} was ${found ? "there" : "absent"}.`;
    return decided(found === (rule.means === "loggedIn"), detail);
  }
  if (rule?.type === "status" && !rule.loggedIn.includes(status)) return unknown(answered);
  // Strangers are often sent to the front page, which answers 200 to anyone.
  if (redirectedTo && new URL(redirectedTo).pathname === "/" && new URL(url).pathname !== "/")
    return unknown("The site redirected to its front page.");
  return decided(true, answered);
}

export function isLoginPage(to: URL, from: URL): boolean {
  // A probe of /api/auth/me that is only tidied to /api/auth/me/ has not been sent to log in.
  const moved = to.pathname.replace(/\/$/, "") !== from.pathname.replace(/\/$/, "");
  return (
    (moved && LOGIN_PATH.test(to.pathname)) || (to.hostname !== from.hostname && LOGIN_HOST.test(to.hostname))
  );
}

function isFilled(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

function decided(loggedIn: boolean, detail: string): Verdict {
  return { status: loggedIn ? "authenticated" : "anonymous", detail };
}

function unknown(detail: string): Verdict {
  return { status: "unknown", detail };
}
