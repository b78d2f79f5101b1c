import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ROUTES } from "../../src/contract/api.js";
import { VIEW_ROUTE } from "../../src/contract/live-view.js";
import { apiClient, startServer, type TestServer } from "../support/server.js";
import { waitFor } from "../support/wait.js";
import { create, listen, type Operation, operationsIn, raw, share, upgradeStatus } from "./support.js";

const SECRET = "cookie-value-7f3a9c51e2";
const NAME = "payroll-login";

let server: TestServer;
let operations: Operation[];
let ada: Awaited<ReturnType<TestServer["user"]>>;
let id: string;
const keys: string[] = [];

async function user(name: string) {
  const made = await server.user(name);
  keys.push(made.key);
  return made;
}

beforeAll(async () => {
  server = await startServer({ args: ["--log-level", "debug"] });
  operations = operationsIn(await apiClient(server.url).call("GET", "/openapi.json"));
  ada = await user("ada");
  id = await create(ada, NAME, SECRET);
});
afterAll(() => server[Symbol.asyncDispose]());

/** Calls a route about Ada's session and Ada's key. */
async function attempt({ method, path }: Operation, headers: Record<string, string>) {
  const values = { id, keyId: ada.keyId, user: "ada", fence: 1 };
  const url = server.url + path.replace(/\{(\w+)\}/g, (_, name) => values[name as "id"] ?? randomUUID());
  const response = await fetch(url, { method, headers, body: method === "GET" ? undefined : "{}" });
  return { status: response.status, text: await response.text() };
}

test("every route of the contract is served, and only three need no key", () => {
  expect(operations.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(ROUTES)));
  const open = operations.filter((one) => one.open).map(({ name }) => name);
  expect(open.sort()).toEqual(["getHealth", "getOpenApi", "logIn"]);
});

test("every other route and socket refuses no key, an unknown, a revoked and an expired one", async () => {
  const revoked = await user("ada");
  const login = await apiClient(server.url).request("POST", "/login", { key: revoked.key });
  const cookie = login.headers.get("set-cookie")!.split(";")[0];
  const { ticket } = await revoked.call("POST", "/tickets");
  await ada.call("DELETE", `/keys/${revoked.keyId}`);
  const { key } = await server.admin.call("POST", "/keys", { user: "ada", ttl: "1ms" });

  const guarded = operations.filter((one) => !one.open);
  const view = server.url.replace("http", "ws") + VIEW_ROUTE.replace(":id", randomUUID());
  const unknown = apiClient(server.url, `${ada.key}x`).headers;
  for (const headers of [{}, unknown, revoked.headers, { cookie }, apiClient(server.url, key).headers]) {
    for (const operation of guarded)
      expect((await attempt(operation, headers)).status, operation.name).toBe(401);
    for (const url of [server.socketUrl, view]) expect(await upgradeStatus(url, { headers })).toBe(401);
  }
  expect(await upgradeStatus(`${server.socketUrl}?ticket=${ticket}`)).toBe(401);

  const { entries } = await server.admin.call("GET", "/audit?outcome=refused&limit=1000");
  const refused = entries.filter((entry) => entry.keyId === revoked.keyId).map((entry) => entry.action);
  expect(new Set(refused)).toEqual(new Set([...guarded.map(({ name }) => name), "openSocket"]));
});

test("to another user's key, and to the admin's, a session does not exist", async () => {
  const eve = await user("eve");
  for (const operation of operations) {
    const { status, text } = await attempt(operation, eve.headers);
    expect(text, operation.name).not.toMatch(new RegExp(`${SECRET}|${NAME}`));
    if (operation.need || operation.name === "revokeKey") expect(status, operation.name).toBe(404);
  }
  const draft = { ...(await ada.call("GET", `/sessions/${id}/contents`)), reason: "test" };
  const saved = await eve.request("PUT", `/sessions/${id}/contents`, {
    draft: { ...draft, health: draft.summary.health },
  });
  expect(saved.status).toBe(404);
  expect((await eve.request("POST", "/keys", { user: "admin" })).status).toBe(403);
  expect((await server.admin.request("GET", `/sessions/${id}`)).status).toBe(404);
  expect((await eve.call("GET", `/audit?session=${id}`)).entries).toEqual([]);

  const feed = await listen(server.socketUrl, eve.headers);
  for (const sessionId of [id, NAME])
    expect(await feed.ask({ type: "subscribe", sessionId })).toMatchObject({
      error: { code: "session_not_found" },
    });
  await feed.ask({ type: "subscribe", sessionId: "*", known: {} });
  await ada.call("PATCH", `/sessions/${id}/tags`, { add: ["changed"] });
  const own = await create(eve, NAME);
  expect(await feed.next()).toMatchObject({ type: "session.changed", sessionId: own });

  const { entries } = await ada.call("GET", `/audit?session=${NAME}&user=eve`);
  expect(entries).toContainEqual(
    expect.objectContaining({ action: "getSession", outcome: "refused", address: "127.0.0.1" }),
  );
  expect((await ada.call("GET", `/sessions/${id}/summary`)).revision).toBe(1);
});

test.for([
  ["connect", ["see", "connect"]],
  ["read", ["see", "read"]],
  ["write", ["see", "read", "write"]],
] as const)("a %s share opens its own routes and no other", async ([permission, met]) => {
  const bob = await user(`bob-${permission}`);
  await share(ada, id, `bob-${permission}`, permission);
  for (const operation of operations.filter(({ need }) => need)) {
    const { name, need } = operation;
    const barred = name === "revokeShare" || (name === "checkSession" && permission === "read");
    const allowed = met.some((one) => one === need) && !barred;
    // A browser's start is tested with the browsers.
    if (allowed && name === "connectSession") continue;
    const { status, text } = await attempt(operation, bob.headers);
    expect(status === 403, `${name} answered ${status}`).toBe(!allowed);
    expect(status, name).toBeLessThan(500);
    if (permission === "connect") expect(text, name).not.toContain(SECRET);
  }
  await bob.call("DELETE", `/sessions/${id}/shares/bob-${permission}`);
  expect((await bob.request("GET", `/sessions/${id}/summary`)).status).toBe(404);
});

test("the dashboard's cookie works only from the server's own pages, and ends at logout", async () => {
  const nobody = apiClient(server.url);
  expect((await nobody.request("POST", "/login", { key: "wrong" })).status).toBe(401);
  const header = (await nobody.request("POST", "/login", { key: ada.key })).headers.get("set-cookie")!;
  expect(header).toMatch(/HttpOnly; SameSite=Strict$/);
  const [cookie] = header.split(";");
  keys.push(cookie.split("=")[1]);
  const me = async (more = {}) =>
    (await raw(`${server.url}/api/v2/me`, { headers: { cookie, ...more } })).status;
  expect(await me({ origin: server.url, "sec-fetch-site": "same-origin" })).toBe(200);
  expect(await me({ origin: "http://127.0.0.1:1" })).toBe(403);
  expect(await me({ "sec-fetch-site": "same-site" })).toBe(401);
  expect(await upgradeStatus(server.socketUrl, { headers: { cookie }, origin: server.url })).toBe(101);
  expect(await upgradeStatus(server.socketUrl, { headers: { cookie }, origin: "https://other.test" })).toBe(
    403,
  );
  const [feed, keyed] = [
    await listen(server.socketUrl, { cookie }),
    await listen(server.socketUrl, ada.headers),
  ];
  await nobody.request("POST", "/logout", undefined, { cookie });
  expect(await me()).toBe(401);
  expect(await feed.closed).toBe(4401);
  expect(await keyed.ask({ type: "ping" })).toEqual({ type: "pong" });
});

test("a ticket opens one WebSocket and nothing else", async () => {
  const { ticket } = await ada.call("POST", "/tickets");
  keys.push(ticket);
  expect((await apiClient(server.url).request("GET", `/me?ticket=${ticket}`)).status).toBe(401);
  const tries = [1, 2, 3].map(() => upgradeStatus(`${server.socketUrl}?ticket=${ticket}`));
  expect((await Promise.all(tries)).sort()).toEqual([101, 401, 401]);
});

test("an open WebSocket ends when its key expires", async () => {
  const { key } = await server.admin.call("POST", "/keys", { user: "ada", ttl: "8s" });
  const feed = await listen(server.socketUrl, apiClient(server.url, key).headers);
  expect(await feed.closed).toBe(4401);
});

test("no key or value reaches the log, the audit, the metrics, an error or the disk", async () => {
  const { url, admin } = server;
  const errors = await Promise.all([
    raw(
      `${url}/api/v2/sessions`,
      { method: "POST", headers: ada.headers },
      `{"cookies":[{"value":${SECRET}}]}`,
    ),
    raw(`${url}/api/v2/${SECRET}?key=${ada.key}`),
    raw(`${url}/api/v2/sessions/%zz${SECRET}`, { headers: { host: SECRET, origin: SECRET } }),
    ada.request("POST", "/sessions", { name: "bad", cookies: [{ value: SECRET, sameSite: SECRET }] }),
    ada.request("POST", "/import", { text: `{"cookies":${SECRET}`, passphrase: SECRET }),
  ]);
  expect(errors.map(({ status }) => status)).toEqual([400, 404, 400, 400, 400]);
  await waitFor("the log", () => server.log().includes('"action":"importSession"'));
  const files = readdirSync(join(server.home, "sessions"), { recursive: true, withFileTypes: true });
  const places = {
    log: server.log(),
    audit: (await admin.request("GET", "/audit?limit=1000")).text,
    keys: (await admin.request("GET", "/keys")).text,
    metrics: (await raw(`${url}/metrics`, { headers: admin.headers })).text,
    errors: errors.map(({ text }) => text).join(),
    disk: files
      .flatMap((file) => (file.isFile() ? readFileSync(join(file.parentPath, file.name), "utf8") : []))
      .join(),
  };
  expect(places.metrics).toMatch(/^psp_requests_total\{action="getSession",status="401"\} \d+$/m);
  for (const [place, text] of Object.entries(places))
    for (const secret of [SECRET, server.adminKey, ...keys]) expect(text.includes(secret), place).toBe(false);
});
