import { randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { type Person, type Tab, visit } from "../person.js";
import { page, type Reply, startSite } from "../site.js";
import { waitFor } from "../wait.js";
import { appScript, signInScript, TOKEN_SCRIPTS } from "./scripts.js";

export const LOGIN_SHAPES = [
  "cookie",
  "sso",
  "indexeddb",
  "session-storage",
  "encrypted-local-storage",
] as const;
export type LoginShape = (typeof LOGIN_SHAPES)[number];

const IDENTITY_HOST = "identity.localhost";
const hostOf = (shape: LoginShape) => `${shape}.localhost`;

/** The five common shapes of login, each on a site of its own: `site.logins.sso.logIn(person, "ada")`. */
export async function startLoginSite({ https = false } = {}) {
  const marker = `secret${randomBytes(8).toString("hex")}`;
  const tokens = new Map<string, { user: string; host: string }>();

  function issue(user: string, host: string) {
    const token = `${marker}-${randomBytes(12).toString("hex")}`;
    tokens.set(token, { user, host });
    return token;
  }
  function userOf(token: string | null | undefined, host: string) {
    const entry = tokens.get(token ?? "");
    return entry?.host === host ? entry.user : null;
  }
  const cookieUser = (request: IncomingMessage, host: string) =>
    userOf(/(?:^|; )sid=([^;]+)/.exec(request.headers.cookie ?? "")?.[1], host);
  const sessionCookie = (user: string, host: string) =>
    `sid=${issue(user, host)}; Path=/; HttpOnly; SameSite=Lax`;
  const welcome = (user: string) =>
    page("Signed in", `window.user = ${JSON.stringify(user).replaceAll("<", "\\u003c")};`);

  function cookieApp({ hostname, pathname, searchParams }: URL, request: IncomingMessage): Reply {
    if (pathname === "/sign-in")
      return { cookies: [sessionCookie(searchParams.get("user")!, hostname)], redirect: "/app" };
    const user = cookieUser(request, hostname);
    return user ? welcome(user) : { redirect: "/login" };
  }

  /** Each visit is confirmed with the identity provider, so the login needs both origins' cookies. */
  function ssoApp({ hostname, pathname, searchParams }: URL, request: IncomingMessage): Reply {
    const identity = site.origin(IDENTITY_HOST);
    const app = site.origin(hostOf("sso"));
    if (hostname === IDENTITY_HOST) {
      const signingIn = pathname === "/sign-in" ? searchParams.get("user") : null;
      const user = signingIn ?? cookieUser(request, hostname);
      if (!user) return { redirect: "/login" };
      return {
        cookies: signingIn ? [sessionCookie(user, hostname)] : [],
        redirect: `${app}/${signingIn ? "callback" : "confirmed"}?code=${issue(user, "code")}`,
      };
    }
    if (pathname === "/sign-in") return { redirect: `${identity}/sign-in?${searchParams}` };
    if (!searchParams.has("code")) return { redirect: `${identity}/authorize` };
    const user = userOf(searchParams.get("code"), "code");
    tokens.delete(searchParams.get("code")!);
    if (user && pathname === "/callback")
      return { cookies: [sessionCookie(user, hostname)], redirect: "/app" };
    return user && user === cookieUser(request, hostname) ? welcome(user) : { redirect: "/login" };
  }

  function tokenApp({ hostname, pathname, searchParams }: URL, request: IncomingMessage): Reply | undefined {
    const scripts = TOKEN_SCRIPTS[hostname.replace(".localhost", "") as keyof typeof TOKEN_SCRIPTS];
    if (!scripts) return undefined;
    if (pathname === "/me")
      return {
        type: "application/json",
        body: JSON.stringify(userOf(request.headers.authorization, hostname)),
      };
    if (pathname === "/sign-in")
      return page("Signing in", signInScript(scripts.keep, issue(searchParams.get("user")!, hostname)));
    return page("App", appScript(scripts.recall));
  }

  const site = await startSite(
    { hosts: [IDENTITY_HOST, ...LOGIN_SHAPES.map(hostOf)], https },
    (url, request) => {
      if (url.pathname === "/favicon.ico") return undefined;
      if (url.pathname === "/login") return page("Please log in", "window.user = null;");
      if (url.hostname === hostOf("cookie")) return cookieApp(url, request);
      return [hostOf("sso"), IDENTITY_HOST].includes(url.hostname)
        ? ssoApp(url, request)
        : tokenApp(url, request);
    },
  );

  /** Every path through the site ends on a page that holds the server's verdict. */
  async function verdict(tab: Tab): Promise<string | null> {
    const settled = () => tab.evaluate('"user" in window && { user: window.user }');
    return (await waitFor("the site to say who is logged in", settled)).user;
  }

  function login(shape: LoginShape) {
    const origin = site.origin(hostOf(shape));
    const url = `${origin}/app`;
    const perTab = shape === "session-storage";
    return {
      origin,
      url,
      /** Closes its tab afterwards, unless the login lives in that tab. */
      async logIn(person: Person, user: string) {
        const tab = await person.open(`${origin}/sign-in?${new URLSearchParams({ user })}`);
        if ((await verdict(tab)) !== user) throw new Error(`The ${shape} login did not take.`);
        if (!perTab) await tab.close();
      },
      /** Whom the server recognises. A login that lives in a tab counts only in one that is open on the app. */
      async currentUser(person: Person) {
        for (const tab of perTab ? await person.tabs() : []) {
          if ((await tab.url()) !== url) continue;
          // A tab whose token came after its first script is on its way to the login page.
          if ((await verdict(tab)) === null) continue;
          await tab.evaluate("delete window.user");
          await tab.goto(url);
          return verdict(tab);
        }
        return visit(person, url, verdict);
      },
    };
  }

  const logins = Object.fromEntries(LOGIN_SHAPES.map((shape) => [shape, login(shape)]));
  return {
    ...site,
    marker,
    identityOrigin: site.origin(IDENTITY_HOST),
    logins: logins as Record<LoginShape, ReturnType<typeof login>>,
    /** Ends every login on the server's side alone. */
    revokeAll: () => tokens.clear(),
  };
}
