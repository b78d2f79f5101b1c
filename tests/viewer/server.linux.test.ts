import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { type RemoteEvent, type RemoteRequest, VIEW_ROUTE } from "../../src/contract/live-view.js";
import { startTeam, type Team } from "../remote/support.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { type Postgres, startPostgres } from "../support/postgres.js";
import { startServer, type TestServer } from "../support/server.js";
import { KEY } from "../support/sessions.js";
import { waitFor } from "../support/wait.js";
import { startViewSite, type ViewSite } from "./site.js";
import { eventually, type LocalBrowser, startLocalBrowser } from "./support.js";

useLightBrowsers();

let postgres: Postgres;
/** Its server is the first replica. */
let team: Team;
let second: TestServer;
let site: ViewSite;
let local: LocalBrowser;

beforeAll(async () => {
  [postgres, site] = await Promise.all([startPostgres(), startViewSite()]);
  const secrets = { PSP_ENCRYPTION_KEY: KEY, PSP_API_KEY: "the-admin-key-of-every-replica-in-this-test" };
  const env = { ...secrets, PSP_DATABASE_URL: await postgres.newDatabase() };
  [team, second, local] = await Promise.all([
    startTeam([], env),
    startServer({ env, args: ["--trust-proxy", "127.0.0.1", "--allow-private", "127.0.0.1"] }),
    startLocalBrowser(site),
  ]);
});
afterAll(async () => {
  await Promise.all([
    team[Symbol.asyncDispose](),
    second[Symbol.asyncDispose](),
    local.close(),
    site.close(),
  ]);
  await postgres[Symbol.asyncDispose]();
});

/** A viewer with no page. */
async function watch({ url }: TestServer, browserId: string, headers: Record<string, string>) {
  const socket = new WebSocket(url.replace("http", "ws") + VIEW_ROUTE.replace(":id", browserId), { headers });
  const events: RemoteEvent[] = [];
  const frames: Buffer[] = [];
  socket.on("message", (data: Buffer, binary) =>
    binary ? frames.push(data) : events.push(JSON.parse(String(data))),
  );
  await once(socket, "open");
  onTestFinished(() => socket.terminate());
  const heard = <Type extends RemoteEvent["type"]>(type: Type) =>
    waitFor(type, () => events.find((one): one is RemoteEvent & { type: Type } => one.type === type));
  const send = (request: RemoteRequest) => socket.send(JSON.stringify(request));
  return { events, frames, heard, send, ended: async () => (await heard("ended")).message };
}

test("a teammate renews a dead login in the dashboard", async () => {
  await team.store("dead", "dan");
  team.site.revoke("dan");
  expect(await team.whoIs("dead")).toBe(null);
  const bob = await team.user("bob");
  await team.admin.share("dead", "bob", ["write", "connect"]);

  const viewer = await local.open(`${second.url}/#/sessions/${(await team.stored("dead")).record.id}`, {
    viewport: { width: 1280, height: 800 },
  });
  const { page } = viewer;
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  await page.getByLabel("API key").fill(bob.key);
  await button("Sign in").click();
  await button("Log in again").click();
  await eventually(() => viewer.address.inputValue()).toContain(team.site.url);
  await viewer.visit(
    site.add(
      `<form action="${team.site.url}/sign-in" onsubmit="return confirm('Log in?')"><input name="user"></form>`,
    ),
  );
  await viewer.click(0);
  await page.keyboard.type("dan\n");
  await button("OK").click();
  await eventually(() => viewer.address.inputValue()).toContain("/sign-in?user=dan");
  await button("Save and close").click();
  await page.getByText("The browser has closed.").first().waitFor();

  expect(await team.whyClosed("dead")).toBe("requested");
  expect(await team.whoIs("dead")).toBe("dan");
  expect(viewer.errors).toEqual([]);
});

test("a view needs `connect`, moves between replicas, and ends with the share or the browser", async () => {
  const { admin, server } = team;
  await team.store("work", "ada");
  const { browserId } = await admin.connect("work");
  const eve = await team.user("eve");
  const refusal = async () => {
    const viewer = await watch(server, browserId, eve.headers);
    await viewer.ended();
    expect(viewer.events).toHaveLength(1);
    return viewer.ended();
  };
  await expect(watch(server, browserId, {})).rejects.toThrow("401");
  await expect(
    watch(server, browserId, { ...admin.headers, origin: "https://evil.example" }),
  ).rejects.toThrow("403");
  expect(await refusal()).toContain("no such browser");
  await admin.share("work", "eve", ["write"]);
  expect(await refusal()).toContain("connect");

  const first = await watch(server, browserId, admin.headers);
  await first.heard("tabs");
  await admin.share("work", "eve", ["connect"]);
  const next = await watch(second, browserId, { ...eve.headers, "x-forwarded-for": "192.0.2.7" });
  expect(await first.ended()).toContain("viewed somewhere else");
  await next.heard("tabs");
  next.send({ type: "size", width: 640, height: 480, ratio: 1 });
  next.send({ type: "tab", command: { action: "navigate", address: `${team.site.url}/viewed` } });
  await eventually(() => team.site.served).toContainEqual({ user: "ada", path: "/viewed" });
  await eventually(() => next.frames[0]?.toString("hex", 0, 2)).toBe("ffd8");
  next.send({ type: "tab", command: { action: "navigate", address: `file://${server.home}` } });
  expect((await next.heard("notice")).message).toContain("cannot be opened");
  await admin.call("DELETE", "/sessions/work/shares/eve");
  expect(await next.ended()).toContain("no longer");

  const signedIn = await server.admin.request("POST", "/login", { key: admin.key });
  const [cookie] = signedIn.headers.get("set-cookie")!.split(";");
  const page = await watch(server, browserId, { cookie });
  await page.heard("tabs");
  await server.admin.request("POST", "/logout", undefined, { cookie });
  expect(await page.ended()).toContain("signed out");

  const last = await watch(server, browserId, admin.headers);
  await last.heard("tabs");
  await admin.call("DELETE", `/browsers/${browserId}`);
  expect(await last.ended()).toBe("The browser has closed.");
  const { entries } = await admin.call("GET", "/audit?limit=1000");
  for (const outcome of ["refused", "allowed"])
    expect(entries).toContainEqual(expect.objectContaining({ action: "viewBrowser", user: "eve", outcome }));
  expect(entries).toContainEqual(expect.objectContaining({ action: "viewBrowser", address: "192.0.2.7" }));
});

test("a run's bridge browser is not streamed", async () => {
  const { admin, server } = team;
  const id = randomUUID();
  const startedAt = new Date().toISOString();
  await admin.call("PUT", `/runs/${id}`, {
    ...{ name: "export", host: "laptop", browser: "bridge" },
    ...{ sequence: 0, startedAt, timeline: [] },
  });
  expect(await admin.call("GET", "/browsers")).toEqual({ browsers: [] });
  expect(await (await watch(server, id, admin.headers)).ended()).toContain("no such browser");
});
