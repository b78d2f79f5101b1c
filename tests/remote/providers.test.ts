import { once } from "node:events";
import { expect, test } from "vitest";
import WebSocket from "ws";
import { saveNamed } from "../../src/named/save.js";
import { SIGNING_KEY, startBrowserbase } from "../providers/stand-ins.js";
import { startBrowser } from "../support/browser.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { cookie, sessionOf } from "../support/sessions.js";
import { page, startSite } from "../support/site.js";
import { openSocket } from "../support/socket.js";
import { attach, startTeam } from "./support.js";

useLightBrowsers();

// Behind a proxy, a server is as exposed as one that listens beyond loopback.
const EXPOSED = ["--trust-proxy", "127.0.0.1", "--allow-private", "open.localhost"];

/** One loopback site under two names, of which the operator has allowed one. */
async function startIntranet() {
  const site = await startSite({ hosts: [] }, ({ pathname }) =>
    pathname === "/leave" ? { redirect: `${site.origin("closed.localhost")}/` } : page("Inside"),
  );
  return {
    ...site,
    open: site.origin("open.localhost"),
    closed: site.origin("closed.localhost"),
    reached: () => [...new Set(site.requests.map(({ url }) => new URL(url).hostname))],
  };
}

test("an exposed server's probes and browsers reach only the private place that is allowed", async () => {
  await using intranet = await startIntranet();
  await using team = await startTeam(EXPOSED);
  await team.store("work", "ada");
  const { manifest } = await team.admin.call("POST", "/sessions/work/check", { fresh: true });
  expect(manifest.status).toBe("unknown");
  expect(JSON.stringify(manifest)).toContain("private address");

  const { browserWSEndpoint } = await team.admin.connect("work");
  const { context, userAt } = await attach(browserWSEndpoint);
  const inTab = async (url: string, place = context) => (await place.newPage()).goto(url);
  for (const url of [team.site.url, intranet.closed, `${intranet.open}/leave`])
    await expect(inTab(url), url).rejects.toThrow("net::ERR");
  await expect(inTab(intranet.closed, await context.browser()!.newContext())).rejects.toThrow("net::ERR");
  expect(await userAt(intranet.open)).toBe("Inside");
  expect(intranet.reached()).toEqual(["open.localhost"]);
  expect(team.site.served).toEqual([]);

  const proxied = new WebSocket(browserWSEndpoint, { headers: { "x-forwarded-for": "203.0.113.7" } });
  await once(proxied, "open").finally(() => proxied.close());
  await expect
    .poll(async () => (await team.admin.call("GET", "/audit")).entries, { timeout: 30_000 })
    .toContainEqual(expect.objectContaining({ action: "attachBrowser", address: "203.0.113.7" }));
});

test("a pool's dead endpoint and used browser are passed over, and its empty one is guarded and quit", async () => {
  await using intranet = await startIntranet();
  await using dead = await startSite({ hosts: [] }, () => undefined);
  await using pooled = await startBrowser();
  const urls = [`ws://127.0.0.1:${dead.port}/`, pooled.wsUrl].flatMap((url) => ["--browser-url", url]);
  await using team = await startTeam([...EXPOSED, "--browser-provider", "cdp", ...urls]);
  const session = sessionOf({ cookies: [cookie({ value: "ada", domain: "open.localhost" })] });
  await saveNamed("work", session, {}, team.host);

  const owner = await openSocket(pooled.wsUrl);
  await owner.send("Storage.setCookies", { cookies: [{ name: "theirs", value: "1", url: intranet.open }] });
  await expect(team.admin.connect("work")).rejects.toMatchObject({ code: "provider_error" });
  expect((await owner.send("Storage.getCookies")).cookies).toMatchObject([{ name: "theirs" }]);
  await owner.send("Storage.clearCookies");

  const { browser, browserWSEndpoint } = await team.admin.connect("work");
  expect(browser.provider).toBe("cdp");
  const { context, page: tab, userAt } = await attach(browserWSEndpoint);
  for (const url of [intranet.closed, `${intranet.open}/leave`])
    await expect((await context.newPage()).goto(url), url).rejects.toThrow("net::ERR");
  expect(await userAt(intranet.open)).toBe("Inside");
  expect(intranet.requests.at(-1)!.cookie).toBe("sid=ada");
  expect(intranet.reached()).toEqual(["open.localhost"]);
  await tab.evaluate('localStorage.setItem("made", "in the pool")');
  await team.admin.call("DELETE", `/browsers/${browser.id}`);
  expect(JSON.stringify((await team.stored("work")).session.origins)).toContain("in the pool");
  await pooled.exited;
});

test("a Browserbase stand-in's browser is logged in, unrecorded, written back and released", async () => {
  await using cloud = await startBrowserbase();
  await using team = await startTeam(["--browser-provider", "browserbase"], cloud.env);
  await team.store("work", "ada");
  const started = await team.admin.connect("work");
  expect(started.notices.join()).toContain("its own user agent");
  const { userAt } = await attach(started.browserWSEndpoint);
  expect(await userAt(`${team.site.url}/work`)).toBe("ada");
  await team.admin.call("DELETE", `/browsers/${started.browserId}`);
  expect(await team.storedUser("work")).toBe("ada");
  expect(cloud.calls[0].body.browserSettings).toMatchObject({ recordSession: false, logSession: false });
  expect([...cloud.sessions.values()]).toMatchObject([{ released: true }]);
  expect(JSON.stringify(started) + team.server.log()).not.toContain(SIGNING_KEY);
});

test("a browser that nobody uses is written back and closed", async () => {
  await using team = await startTeam(["--browser-idle", "1s"]);
  await team.store("work", "ada");
  await team.admin.connect("work");
  expect(await team.whyClosed("work")).toBe("idle");
  expect(await team.storedUser("work")).toBe("ada");
});
