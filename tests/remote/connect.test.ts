import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PEER_NODE, run } from "../adapters/programs.js";
import { upgradeStatus } from "../gateway/support.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { waitFor } from "../support/wait.js";
import { attach, startTeam, type Team } from "./support.js";

useLightBrowsers();

let team: Team;
beforeAll(async () => {
  team = await startTeam(["--max-browsers", "1"]);
});
afterAll(() => team[Symbol.asyncDispose]());

test("Playwright and Puppeteer are logged in at the printed endpoint, and their work is written back", async () => {
  const { site, admin, dir } = team;
  await team.store("work", "ada");
  await team.store("spare", "bob");
  const started = await team.psp(["connect", "--session-id", "work"]);
  expect(started.status, started.all).toBe(0);
  const endpoint = started.stdout.trim();
  const [{ id }] = (await admin.call("GET", "/browsers")).browsers;

  const env = { ...process.env, ENDPOINT: endpoint, SITE_PAGE: `${site.url}/puppeteer` };
  expect(await run(PEER_NODE, ["tests/remote/puppeteer.mjs"], { env })).toMatch(/^ada$/m);
  const { page, context, userAt } = await attach(endpoint);
  expect(await userAt(`${site.url}/playwright`)).toBe("ada");

  expect(await upgradeStatus(endpoint.replace(/\?.*/, ""))).toBe(401);
  expect(await upgradeStatus(`${endpoint}x`)).toBe(401);
  await expect(admin.connect("spare")).rejects.toMatchObject({ code: "browser_limit" });
  await expect(admin.store.acquire("work", { purpose: "test" })).rejects.toMatchObject({
    code: "lease_held",
  });

  const file = dir.file("on-the-host.txt");
  writeFileSync(file, "private");
  const cdp = await context.newCDPSession(page);
  await page.setContent('<input type="file"><a href="data:text/plain,hi" download="hi.txt">get</a>');
  const { result } = await cdp.send("Runtime.evaluate", { expression: "document.querySelector('input')" });
  await expect(
    cdp.send("DOM.setFileInputFiles", { objectId: result.objectId, files: [file] }),
  ).rejects.toThrow("names a file on the browser's host");
  const root = await context.browser()!.newBrowserCDPSession();
  const downloadPath = dir.file("downloads");
  await root.send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath, eventsEnabled: true });
  const downloaded = new Promise((done) =>
    root.on("Browser.downloadProgress", ({ state }) => state === "completed" && done(state)),
  );
  await page.click("a");
  await downloaded;
  expect(existsSync(downloadPath)).toBe(false);
  await expect(page.goto(pathToFileURL(file).href)).rejects.toThrow("only http");

  expect(await team.psp(["connect", "--close", id])).toMatchObject({ status: 0 });
  expect(await team.storedUser("work")).toBe("ada");
  expect(await upgradeStatus(endpoint)).toBe(404);
  expect(await admin.call("GET", "/browsers")).toEqual({ browsers: [] });
  const audit = JSON.stringify(await admin.call("GET", "/audit"));
  expect(audit).toContain("attachBrowser");
  for (const secret of [site.marker, new URL(endpoint).searchParams.get("token")])
    expect(audit + team.server.log()).not.toContain(secret);
});

test("connect needs its own permission, shows no state, and ends with the share", async () => {
  const { site, admin } = team;
  await team.store("shared", "ada");
  const [bob, eve] = [await team.user("bob"), await team.user("eve")];
  await expect(bob.connect("shared")).rejects.toMatchObject({ code: "session_not_found" });
  await admin.share("shared", "bob", ["write"]);
  await expect(bob.connect("shared")).rejects.toMatchObject({ code: "forbidden" });
  await admin.share("shared", "bob", ["connect"]);
  await expect(bob.connect("shared", { allowLoggedOut: true })).rejects.toMatchObject({ code: "forbidden" });

  const started = await bob.connect("shared");
  expect(JSON.stringify(started)).not.toContain(site.marker);
  const path = `/browsers/${started.browserId}`;
  expect(await eve.call("GET", "/browsers")).toEqual({ browsers: [] });
  for (const method of ["GET", "DELETE"])
    await expect(eve.call(method, path)).rejects.toMatchObject({ code: "not_found" });
  await admin.share("shared", "eve", ["connect"]);
  expect(await eve.call("GET", path)).toEqual(started.browser);
  await expect(eve.call("DELETE", path)).rejects.toMatchObject({ code: "forbidden" });

  const { userAt, cutOff } = await attach(started.browserWSEndpoint);
  expect(await userAt(`${site.url}/work`)).toBe("ada");
  await admin.call("DELETE", "/sessions/shared/shares/bob");
  await cutOff;
  expect(await team.whyClosed("shared")).toBe("revoked");
  expect(await team.storedUser("shared")).toBe("ada");
});

test("a dead login is refused unless it is to be renewed, and the new login is saved", async () => {
  const { site, admin } = team;
  await team.store("dead", "dan");
  site.revoke("dan");
  await expect(admin.connect("dead")).rejects.toMatchObject({ code: "not_logged_in" });
  const before = await team.stored("dead");
  const { browser, browserWSEndpoint } = await admin.connect("dead", { allowLoggedOut: true });
  expect(browser.renewing).toBe(true);
  const { context } = await attach(browserWSEndpoint);
  await (await context.newPage()).goto(`${site.url}/sign-in?user=dan`);
  await admin.call("DELETE", `/browsers/${browser.id}`);
  const { record, health } = await team.stored("dead");
  expect([health.status, record.generation]).toEqual(["authenticated", before.record.generation + 1]);
  expect(await team.storedUser("dead")).toBe("dan");
});

test("deleting a session ends its browser, and no copy is kept", async () => {
  await team.store("doomed", "ada");
  const { cutOff } = await attach((await team.admin.connect("doomed")).browserWSEndpoint);
  await team.admin.store.remove("doomed", { force: true });
  await cutOff;
  expect(await team.whyClosed("doomed")).toBe("deleted");
  expect(readdirSync(team.server.home)).not.toContain("kept");
  await waitFor("no browser", async () => (await team.admin.call("GET", "/browsers")).browsers.length === 0);
});
