import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { DirectoryStore } from "../../src/store/directory.js";
import { readSettings } from "../../src/system/settings.js";
import { fuzzing } from "../support/fuzz.js";
import { startServer, type TestServer } from "../support/server.js";
import { entries } from "../support/sessions.js";
import { waitFor } from "../support/wait.js";
import { create, listen, raw, share, update } from "./support.js";

let server: TestServer;
let admin: TestServer["admin"];
beforeAll(async () => {
  server = await startServer({ args: ["--rate-limit", "0"] });
  admin = server.admin;
});
afterAll(() => server[Symbol.asyncDispose]());

async function following(sessionId: string, { headers } = admin, more = {}) {
  const feed = await listen(server.socketUrl, headers);
  expect(await feed.ask({ type: "subscribe", sessionId, ...more })).toMatchObject({ type: "subscribed" });
  return feed;
}

test("every subscriber gets each update, in order, until it unsubscribes or the session is deleted", async () => {
  const id = await create(admin, "busy");
  const feeds = await Promise.all(Array.from({ length: 20 }, () => following("busy")));
  await Promise.all(["a", "b", "c", "d", "e"].map((value) => update(admin, id, value)));
  for (let revision = 2; revision <= 6; revision++) {
    const { cookies } = await admin.call("GET", `/sessions/${id}?revision=${revision}`);
    for (const feed of feeds)
      expect(await feed.next()).toMatchObject({
        type: "session.updated",
        sessionId: id,
        revision,
        session: { cookies },
      });
  }
  const [leaver, stayer] = feeds;
  expect(await leaver.ask({ type: "unsubscribe", sessionId: "busy" })).toEqual({
    type: "unsubscribed",
    sessionId: id,
    reason: "asked",
  });
  await admin.call("DELETE", `/sessions/${id}`);
  expect(await stayer.next()).toEqual({ type: "session.deleted", sessionId: id });
  expect(await leaver.ask({ type: "ping" })).toEqual({ type: "pong" });
});

test("a change that a local command makes reaches subscribers", async () => {
  const feed = await following(await create(admin, "local"));
  const store = new DirectoryStore(readSettings({ PSP_HOME: server.home }));
  await store.save("local", { ...(await store.get("local")), reason: "capture" });
  expect(await feed.next()).toMatchObject({ type: "session.updated", revision: 2 });
});

test("a client that returns learns what it missed", async () => {
  const ada = await server.user("ada");
  const [changed, same, deleted] = await Promise.all(
    ["changed", "same", "deleted"].map((name) => create(ada, name)),
  );
  for (const value of ["a", "b", "latest"]) await update(ada, changed, value);
  await ada.call("DELETE", `/sessions/${deleted}`);
  const added = await create(ada, "added");

  const one = await following(changed, ada, { revision: 1 });
  expect(await one.next()).toMatchObject({
    revision: 4,
    missed: 2,
    session: { cookies: [{ value: "latest" }] },
  });
  const all = await following("*", ada, { known: { [changed]: 1, [same]: 1, [deleted]: 1 } });
  expect([
    await all.next(),
    await all.next(),
    await all.next(),
    await all.ask({ type: "ping" }),
  ]).toMatchObject([
    { type: "session.changed", sessionId: added },
    { type: "session.changed", sessionId: changed, summary: { revision: 4 } },
    { type: "session.deleted", sessionId: deleted },
    { type: "pong" },
  ]);
});

test("subscriptions follow the share: narrowed, they get no state, and revoked, they end", async () => {
  const bob = await server.user("bob");
  const id = await create(admin, "shared");
  const all = await following("*", bob);
  await share(admin, id, "bob", "read");
  expect(await all.next()).toMatchObject({ type: "session.changed", summary: { permissions: ["read"] } });
  const [one, owners] = [await following(id, bob), await following(id)];
  await update(admin, id, "readable");
  expect((await one.next()).session.cookies[0].value).toBe("readable");

  await share(admin, id, "bob", "connect");
  await update(admin, id, "not-for-bob");
  await waitFor("the summary", () => one.inbox.some(({ summary }) => summary?.revision === 3));
  await admin.call("DELETE", `/sessions/${id}/shares/bob`);
  expect(await one.find({ type: "unsubscribed" })).toMatchObject({ sessionId: id, reason: "revoked" });
  await all.find({ type: "session.deleted", sessionId: id });
  await update(admin, id, "not-for-bob");
  await owners.find({ revision: 4 });
  for (const feed of [one, all]) {
    feed.send({ type: "ping" });
    await feed.find({ type: "pong" });
    expect(JSON.stringify(feed.inbox)).not.toMatch(/not-for-bob|"revision":4/);
  }
  await admin.call("DELETE", `/keys/${bob.keyId}`);
  expect([await one.closed, await all.closed]).toEqual([4401, 4401]);
});

test("a subscriber that reads nothing is cut off, and the others miss nothing", async () => {
  const id = await create(admin, "large");
  const origins = [
    {
      origin: "https://app.localhost",
      localStorage: entries({ big: "x".repeat(2 ** 21) }),
      sessionStorage: [],
    },
  ];
  await admin.call("PUT", `/sessions/${id}`, { origins });
  const [slow, quick] = [await following(id), await following(id)];
  const open = async () =>
    Number(
      /^psp_websockets (\d+)/m.exec(
        (await raw(`${server.url}/metrics`, { headers: admin.headers })).text,
      )![1],
    );
  await waitFor("earlier sockets to close", async () => (await open()) === 2);
  slow.socket.pause();
  const UPDATES = 16;
  for (let count = 0; count < UPDATES; count++) {
    await admin.request("POST", `/sessions/${id}/rollback`, { revision: 2 + count });
    expect(await quick.next()).toMatchObject({ revision: 3 + count });
  }
  await waitFor("the slow one to be dropped", async () => (await open()) === 1);
  slow.socket.resume();
  await slow.closed;
  expect(slow.inbox.length).toBeLessThan(UPDATES);
});

test("any message gets one answer that fits the contract, and none shows another's session", async () => {
  const eve = await server.user("eve");
  const [own, hidden] = [await create(eve, "own"), await create(admin, "hidden")];
  const sessionId = fc.oneof(
    fc.constantFrom(own, hidden, "own", "hidden", "*", "", "\0", "\ud800", "..", randomUUID()),
    fc.jsonValue(),
  );
  const shaped = fc.record(
    {
      type: fc.constantFrom("subscribe", "subscribe", "unsubscribe", "ping", "__proto__", null),
      sessionId,
      revision: fc.oneof(fc.integer({ min: -1, max: 3 }), fc.maxSafeNat(), fc.jsonValue()),
      known: fc.oneof(
        fc.dictionary(fc.constantFrom(own, hidden, "__proto__", "\0"), fc.nat(2)),
        fc.jsonValue(),
      ),
    },
    { requiredKeys: ["type"] },
  );
  const frame = fc.oneof(
    { arbitrary: shaped.map((message) => JSON.stringify(message)), weight: 6 },
    fc.json(),
    fc.string({ unit: "binary" }),
    fc.uint8Array(),
    fc.constant("[".repeat(100_000) + "]".repeat(100_000)),
  );
  const feed = await listen(server.socketUrl, eve.headers);
  await fc.assert(
    fc.asyncProperty(fc.array(frame, { minLength: 1 }), async (frames) => {
      for (const one of frames) feed.socket.send(one);
      for (let answers = 0; answers < frames.length; ) {
        const message = await feed.next();
        expect(message.error?.code).not.toBe("server_error");
        if (/^(subscribed|session\.(updated|changed))$/.test(message.type))
          expect([own, "*"]).toContain(message.sessionId);
        if (!message.type.startsWith("session.")) answers++;
      }
    }),
    fuzzing(200),
  );
  feed.socket.send("x".repeat(2 ** 20 + 1));
  expect(await feed.closed).toBe(1009);
  expect(server.log()).not.toContain('"level":"error"');
});
