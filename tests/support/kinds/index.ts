import { randomBytes } from "node:crypto";
import { expressionOf, type JarCookie, type Person, type Tab, visit } from "../person.js";
import { page, startSite } from "../site.js";
import { waitFor } from "../wait.js";
import { APP_HOST, COOKIE_KINDS, carries, cookieKinds, DOMAIN, isInJar, setCookie } from "./cookies.js";
import * as inPage from "./in-page.js";
import { INDEXEDDB_KINDS, indexedDbKinds } from "./indexeddb.js";

const HOSTS = {
  app: APP_HOST,
  sibling: `sibling.${DOMAIN}`,
  other: "other.localhost",
  closedAfter: "closed-after.localhost",
  closedBefore: "closed-before.localhost",
  guarded: "guarded.localhost",
  sso: "sso.localhost",
  widget: "widget.localhost",
  worker: "worker.localhost",
};
type Host = keyof typeof HOSTS;

/** Each value gets the marker in front. */
const LOCAL_STORAGE: [kind: string, host: Host, entries: inPage.Entries][] = [
  ["localStorage: open tab", "app", [["token", "open"]]],
  ["localStorage: another tab", "other", [["token", "other"]]],
  ["localStorage: tab closed after attaching", "closedAfter", [["token", "after"]]],
  ["localStorage: tab closed before attaching", "closedBefore", [["token", "before"]]],
  ["localStorage: origin that redirects to SSO", "guarded", [["token", "guarded"]]],
  ["localStorage: NUL and emoji", "app", [["nul\0🔑", "a\0b🔑"]]],
  ["localStorage: lone surrogates", "app", [["lone\ud800", "\udc00x\ud83d"]]],
  [
    "localStorage: __proto__ and length keys",
    "app",
    ["__proto__", "length", "getItem"].map((key) => [key, key]),
  ],
];
const SESSION_STORAGE = { "sessionStorage: one tab": "one", "sessionStorage: second tab": "two" };

/** The one kind that cannot leave its profile. */
export const LOCKED_KIND = "IndexedDB: non-extractable CryptoKey";

export const KINDS = [
  ...COOKIE_KINDS,
  "cookie: partitioned",
  ...LOCAL_STORAGE.map(([kind]) => kind),
  "localStorage: partitioned",
  ...Object.keys(SESSION_STORAGE),
  ...INDEXEDDB_KINDS,
  "IndexedDB: partitioned",
  "CacheStorage",
  "OPFS",
  "service worker",
  "open tabs",
];

const FRAME_SCRIPT = `onmessage = ({ data, source, origin }) => {
  if (new URL(origin).hostname !== "${APP_HOST}") return;
  eval(data).then((text) => ({ text }), (error) => ({ error: String(error) })).then((answer) => source.postMessage(answer, origin));
};`;

/** A site that plants every kind of browser state, and checks each one on its own. */
export async function startKindsSite({ https = false } = {}) {
  const marker = `secret${randomBytes(8).toString("hex")}`;
  const expires = Math.floor(Date.now() / 1000) + 7 * 86_400;
  const cookies = cookieKinds(marker, expires);
  const partitioned: JarCookie = {
    name: "partitioned",
    value: `${marker}-partitioned`,
    domain: HOSTS.widget,
    path: "/",
    httpOnly: false,
    secure: true,
    sameSite: "None",
    expires,
  };

  const site = await startSite({ hosts: Object.values(HOSTS), https }, ({ hostname, pathname }, request) => {
    if (hostname === HOSTS.guarded && pathname !== "/blank") return { redirect: `${origins.sso}/login` };
    if (pathname.endsWith("/echo")) return { type: "text/plain", body: request.headers.cookie };
    if (pathname === "/set-cookies") return { cookies: cookies.headers };
    if (pathname === "/set-partitioned") return { cookies: [`${setCookie(partitioned)}; Partitioned`] };
    if (pathname === "/worker.js") {
      return {
        type: "text/javascript",
        body: "onfetch = (event) => event.respondWith(fetch(event.request));",
      };
    }
    return page("Kinds of state", pathname === "/frame" ? FRAME_SCRIPT : "");
  });
  const origins = Object.fromEntries(
    Object.entries(HOSTS).map(([name, host]) => [name, site.origin(host)]),
  ) as Record<Host, string>;
  const blank = (host: Host) => `${origins[host]}/blank`;
  // The third has no sessionStorage.
  const tabUrls = {
    one: `${origins.app}/tab/one`,
    two: `${origins.app}/tab/two?q=1#part`,
    three: `${origins.other}/tab/three`,
  };

  const localKinds = (host: Host) =>
    LOCAL_STORAGE.filter((kind) => kind[1] === host).map(([kind, , entries]) => ({
      kind,
      area: "localStorage",
      entries: entries.map(([key, value]) => [key, `${marker}-${value}`]),
    }));
  const sessionKind = (name: string) => ({
    area: "sessionStorage",
    entries: [["token", `${marker}-tab-${name}`]],
  });
  const widget = (tab: Tab, plant?: string) =>
    tab.evaluate(inPage.inFrame, {
      url: `${origins.widget}/frame`,
      expression: expressionOf(inPage.widgetState, plant),
    });
  const widgetValue = `${marker}-widget`;

  async function plantLocal(tab: Tab, host: Host) {
    for (const kind of localKinds(host)) await tab.evaluate(inPage.writeEntries, kind);
  }

  /** Leaves three tabs open. `attach` runs after one origin's tab has closed and before the others open. */
  async function plant(person: Person, { attach }: { attach?: () => Promise<void> } = {}) {
    await visit(person, blank("closedBefore"), (tab) => plantLocal(tab, "closedBefore"));
    await attach?.();
    await visit(person, blank("closedAfter"), async (tab) => {
      await plantLocal(tab, "closedAfter");
      await tab.goto(blank("guarded"));
      await plantLocal(tab, "guarded");
      await tab.goto(blank("worker"));
      await tab.evaluate(inPage.plantWorker);
      await waitFor(
        "the service worker",
        async () => (await tab.evaluate(inPage.workerState)) === "activated",
      );
    });

    const one = await person.open(tabUrls.one);
    await one.evaluate(inPage.receivedCookies, "/set-cookies");
    await plantLocal(one, "app");
    await one.evaluate(inPage.writeEntries, sessionKind("one"));
    await one.evaluate(indexedDbKinds, { action: "plant", marker });
    await one.evaluate(inPage.plantFiles, marker);
    await widget(one, widgetValue);
    await (await person.open(tabUrls.two)).evaluate(inPage.writeEntries, sessionKind("two"));
    await plantLocal(await person.open(tabUrls.three), "other");
  }

  async function checkTabs(person: Person) {
    const open = await Promise.all((await person.tabs()).map(async (tab) => ({ tab, url: await tab.url() })));
    const found: Record<string, boolean> = {
      "open tabs": Object.values(tabUrls).every((wanted) => open.some(({ url }) => url === wanted)),
    };
    for (const [kind, name] of Object.entries(SESSION_STORAGE)) {
      for (const { tab } of open.filter(({ url }) => url === tabUrls[name as "one" | "two"])) {
        await waitFor("an open tab to load", () => tab.evaluate('location.protocol !== "about:"'));
        found[kind] ||= await tab.evaluate(inPage.hasEntries, sessionKind(name));
      }
    }
    return found;
  }

  /** Only reads, in a tab of its own that it closes again. It does send the site requests. */
  async function check(person: Person) {
    const found = await checkTabs(person);
    const jar = await person.cookies();
    await visit(person, blank("sibling"), async (tab) => {
      const received = (path: string) => tab.evaluate(inPage.receivedCookies, path);
      const sibling = await received("/echo");
      for (const host of ["other", "closedAfter", "closedBefore", "guarded", "app"] as const) {
        await tab.goto(blank(host));
        for (const local of localKinds(host))
          found[local.kind] = await tab.evaluate(inPage.hasEntries, local);
      }
      Object.assign(
        found,
        cookies.check(jar, { sibling, root: await received("/echo"), inner: await received("/inner/echo") }),
      );
      Object.assign(found, await tab.evaluate(inPage.checkFiles, marker));
      const records = await tab.evaluate(indexedDbKinds, { action: "check", marker });
      for (const [index, kind] of INDEXEDDB_KINDS.entries()) found[kind] = records[index]!;

      const framed = await widget(tab);
      await tab.goto(blank("widget"));
      const alone = await tab.evaluate(inPage.widgetState);
      found["cookie: partitioned"] =
        isInJar(partitioned, jar) &&
        carries(framed.cookie, partitioned) &&
        !carries(alone.cookie, partitioned);
      found["localStorage: partitioned"] = framed.local === widgetValue && alone.local === null;
      found["IndexedDB: partitioned"] = framed.record === widgetValue && alone.record === null;

      await tab.goto(blank("worker"));
      found["service worker"] = (await tab.evaluate(inPage.workerState)) !== undefined;
    });
    return { present: KINDS.filter((kind) => found[kind]), missing: KINDS.filter((kind) => !found[kind]) };
  }

  return { ...site, marker, origins, tabUrls, plant, check };
}
