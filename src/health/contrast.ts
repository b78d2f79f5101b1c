import { defined, isRecord } from "../base/json.js";
import type { Probe } from "../contract/setup.js";
import { withoutQuery } from "../session/items.js";
import { type Answer, jsonOf, select } from "./answer.js";
import { looksRandom } from "./harmless.js";
import { judge } from "./judge.js";

// Only differences that speak of a login are used. Any other, such as a CSRF token, a time or a
// list of news, may be gone at the next load.

type Rule = NonNullable<Probe["rule"]>;

export const ABOUT_USER =
  /(^|[^a-z])(me|self|whoami|viewer|(current_?)?user(info)?|account|profile|session|identity)($|[^a-z])/i;
const WRAPPER = /^(data|result|response|payload|attributes|auth)$/i;
/** The best first. */
const NAME_FIELDS = [/^(e?mail|email_?address)$/i, /^(user_?name|login|handle|preferred_username|user)$/i];
const LOOSE_NAME_FIELD = /^((display|full|nick|screen)_?)?name$/i;
const LOGIN_FIELD = /^(is_?)?(authenticated|(logged|signed)_?in)$|^(user_?id|uid|sub)$/i;

const LOGOUT_TEXT =
  /\/(?:log|sign)[_-]?(?:out|off)\b|\b(?:log|sign) ?(?:out|off)\b|abmelden|déconnexion|déconnecter|cerrar sesión|uitloggen|выйти|ログアウト|退出登录|로그아웃/gi;
const GREETING =
  /\b(?:(?:signed|logged) in as|welcome(?: back)?,?|hello,?|hi,):? (?:<[a-z]+(?: class="[\w -]*")?>)*/gi;
const NAME_ATTRIBUTE =
  /name="(?:user-?(?:login|name)|current-user)" content="|data-(?:user(?:-?name)?|login)="/gi;
const HEADING = /<(title|h1)>[^<\d]{3,80}<\/\1>/gi;
const LOGIN_TEXT = /type=["']?password|\b(?:log|sign) ?in\b/gi;

export interface Samples {
  /** Answers to the same probe, with the login and without it. */
  member: Answer[];
  stranger: Answer[];
}

/** The probe with a rule that tells every sample apart, and if possible an identity selector. */
export function contrast(probe: Probe, samples: Samples, secrets: readonly string[]): Probe | undefined {
  const { member, stranger } = samples;
  const [mine, theirs] = [member[0], stranger[0]];
  if (!mine || !theirs) return undefined;
  const says = (candidate: Probe, answers: Answer[], status: string): boolean =>
    answers.every((answer) => judge(candidate, answer).status === status);
  const all = [...rules(probe, mine, theirs)];
  // An app's page loads for anyone and may take its time to leave, so a sign of the login comes first.
  const signs = mine.page ? all.filter((rule) => rule.type === "text" && rule.means === "loggedIn") : [];
  const ruled = [...signs, undefined, ...all]
    .map((rule) => defined({ ...probe, rule }))
    .find((candidate) => says(candidate, member, "authenticated") && says(candidate, stranger, "anonymous"));
  if (!ruled) return undefined;

  const identity = identitySelectors(probe, mine).find((selector) => {
    const [name = ""] = select(mine, selector);
    return (
      /^[^<>{}"\n]{1,80}$/.test(name) &&
      (/^[^@\s]+@[^@\s]+$/.test(name) || !looksRandom(name)) &&
      !secrets.some((secret) => name.includes(secret)) &&
      member.every((answer) => select(answer, selector)[0] === name) &&
      stranger.every((answer) => select(answer, selector)[0] !== name)
    );
  });
  return defined({ ...ruled, identity });
}

function* rules(probe: Probe, member: Answer, stranger: Answer): Generator<Rule> {
  if (stranger.redirectedTo) yield { type: "redirect", loggedOut: withoutQuery(stranger.redirectedTo) };
  if ([204, 400, 404, 419, 440].includes(stranger.status))
    yield { type: "status", loggedIn: [member.status], loggedOut: [stranger.status] };
  const json = jsonOf(member);
  if (json !== undefined) {
    const flags = fields(json).filter(({ key }) => LOGIN_FIELD.test(key) || ABOUT_USER.test(key));
    for (const path of [...flags.map((field) => field.path), ...namePaths(probe, json)])
      yield { type: "json", path };
    return;
  }
  const found = ({ body = "" }: Answer, pattern: RegExp): string[] => [...new Set(body.match(pattern))];
  for (const pattern of [LOGOUT_TEXT, GREETING])
    for (const marker of found(member, pattern)) yield { type: "text", marker, means: "loggedIn" };
  const signsOfLogout = found(stranger, LOGIN_TEXT).filter((marker) => !member.body?.includes(marker));
  // A heading may differ for any reason, so it counts only beside a page that asks for a login.
  if (signsOfLogout.length > 0)
    for (const marker of found(member, HEADING)) yield { type: "text", marker, means: "loggedIn" };
  for (const marker of signsOfLogout) yield { type: "text", marker, means: "loggedOut" };
}

function identitySelectors(probe: Probe, member: Answer): string[] {
  const json = jsonOf(member);
  if (json !== undefined) return namePaths(probe, json).map((path) => `json:${path}`);
  const { body = "" } = member;
  const attributes = (body.match(NAME_ATTRIBUTE) ?? []).map((before) => `text:${before}*"`);
  // "Welcome to our shop" names nobody, so only a single word or an explicit "as" is believed.
  const greetings = [...body.matchAll(GREETING)].flatMap(({ 0: before, index }) => {
    const [, name = "", end = ""] = /^([^<!\n]*)([<!]?)/.exec(body.slice(index + before.length)) ?? [];
    return / as/i.test(before) || !name.trim().includes(" ") ? `text:${before}*${end}` : [];
  });
  return [...attributes, ...greetings];
}

function namePaths({ url, request }: Probe, json: unknown): string[] {
  const aboutUser = ABOUT_USER.test(new URL(request ?? url).pathname);
  if (typeof json === "string") return aboutUser ? ["$"] : [];
  const texts = fields(json).filter(({ value }) => typeof value === "string");
  const owned = texts.filter(({ path, key }) => aboutUser || ABOUT_USER.test(path.slice(0, -key.length)));
  return [
    ...NAME_FIELDS.flatMap((name) => texts.filter(({ key }) => name.test(key))),
    ...owned.filter(({ key }) => LOOSE_NAME_FIELD.test(key)),
  ].map(({ path }) => path);
}

/** The fields of the answer itself and of the user in it, not those of the things that it lists. */
function fields(json: unknown, prefix = "", depth = 4): { path: string; key: string; value: unknown }[] {
  if (!isRecord(json) || depth === 0) return [];
  return Object.entries(json).flatMap(([key, value]) => {
    const inner =
      WRAPPER.test(key) || ABOUT_USER.test(key) ? fields(value, `${prefix}${key}.`, depth - 1) : [];
    return [{ path: prefix + key, key, value }, ...inner];
  });
}
