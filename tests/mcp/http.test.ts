import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { expect, test } from "vitest";
import { useLightBrowsers } from "../support/light-browser.js";
import { waitFor } from "../support/wait.js";
import { STATELESS, startMcpWorld } from "./support.js";

useLightBrowsers();

const INITIALIZE = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
});

async function statusOf(url: string, headers: object, body = INITIALIZE) {
  const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const sent = request(url, { method: "POST", headers: { ...usual, ...headers }, agent: false }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  response.resume();
  return response.statusCode;
}

test("only a caller with the token, on loopback and from no other site's page, is served", async () => {
  await using world = await startMcpWorld();
  const server = await world.httpServer(["--no-browser-tools"]);
  const { url, tokenFile } = server;
  const token = readFileSync(tokenFile!, "utf8");
  if (process.platform !== "win32") expect(statSync(tokenFile!).mode & 0o777).toBe(0o600);
  const authorization = `Bearer ${token}`;

  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  expect(await statusOf(url, { authorization })).toBe(200);
  expect(await statusOf(url, { authorization, origin: new URL(url).origin })).toBe(200);
  expect(await statusOf(`${url}?token=${token}`, {})).toBe(401);
  for (const wrong of ["Bearer", `${authorization}x`, authorization.slice(0, -1), token])
    expect(await statusOf(url, { authorization: wrong })).toBe(401);
  for (const host of ["rebound.example", "localhost.example", "127.0.0.1.example", "x@localhost"])
    expect(await statusOf(url, { authorization, host })).toBe(403);
  for (const origin of ["https://site.example", "null", "http://127.0.0.1:1"])
    expect(await statusOf(url, { authorization, origin })).toBe(403);
  expect(await statusOf(url, { authorization, "mcp-session-id": "unknown" })).toBe(404);
  expect(await statusOf(url, { authorization }, "{")).toBe(400);
  expect(await statusOf(url, { authorization }, " ".repeat(5 * 2 ** 20))).toBe(413);
  expect(server.output.stdout + server.output.stderr).not.toContain(token);

  const taken = await world.psp(["mcp", "--no-browser-tools", "--port", new URL(url).port]);
  expect(taken).toMatchObject({ status: 2, stderr: expect.stringContaining("is not free") });
  expect(readFileSync(tokenFile!, "utf8")).toBe(token);
});

test("clients of one server never share a current session, and one that goes away is written back", async () => {
  await using world = await startMcpWorld({ rotate: true });
  for (const name of ["admin", "member", "guest"]) await world.store(name);
  const { url, tokenFile } = await world.httpServer([], { PSP_API_KEY: "the-key" });
  expect(tokenFile).toBeUndefined();
  const page = { url: world.site.url };
  const [first, second, stateless] = await Promise.all(
    [undefined, undefined, STATELESS].map((options) => world.httpAgent(url, "the-key", options)),
  );

  await first.call("session_load", { name: "admin" });
  expect(await second.refusal("browser_navigate", page)).toContain("no current session");
  expect(await second.refusal("session_switch", { name: "admin" })).toContain("is not loaded");
  await second.call("session_load", { name: "member" });
  const { client } = await stateless.call("session_load", { name: "guest" });
  expect(await stateless.refusal("session_save")).toContain("no current session");
  expect(
    await stateless.refusal("browser_navigate", { ...page, client: first.transport.sessionId }),
  ).toContain("not known here");
  expect(await stateless.browse("navigate", { ...page, client })).toContain('heading "guest"');
  expect(await first.browse("navigate", page)).toContain('heading "admin"');
  expect(await second.browse("navigate", page)).toContain('heading "member"');

  await stateless.call("session_close", { client });
  await first.transport.terminateSession();
  // This only drops the connections, as a client's death does.
  await second.client.close();
  await waitFor(
    "the releases",
    async () => !(await world.holder("admin")) && !(await world.holder("member")),
    60_000,
  );
  for (const name of ["admin", "member", "guest"]) expect(await world.whoIs(name)).toBe(name);
  expect(world.leftovers()).toEqual([]);
  expect(world.heard.join()).not.toContain(world.site.marker);
}, 240_000);
