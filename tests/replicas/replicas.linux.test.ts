import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { type ServerMessage, SOCKET_CLOSE } from "../../src/contract/api.js";
import { attach, member, startTeam, type Team } from "../remote/support.js";
import { draftOf } from "../store/support.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { type Postgres, startPostgres } from "../support/postgres.js";
import { startServer, type TestServer } from "../support/server.js";
import { KEY } from "../support/sessions.js";
import { waitFor } from "../support/wait.js";

useLightBrowsers();

const ARGS = ["--rate-limit", "0"];
const WRITERS = 6;

let postgres: Postgres;
let env: Record<string, string>;
/** Its server is the first replica. */
let team: Team;
let second: TestServer;

const startReplica = () => startServer({ args: ARGS, env });
const adminAt = ({ url, adminKey }: TestServer) => member(url, adminKey, team.env.PSP_HOME);

beforeAll(async () => {
  postgres = await startPostgres();
  const secrets = { PSP_ENCRYPTION_KEY: KEY, PSP_API_KEY: "the-admin-key-of-every-replica-in-this-test" };
  env = { ...secrets, PSP_DATABASE_URL: await postgres.newDatabase() };
  [team, second] = await Promise.all([startTeam(ARGS, env), startReplica()]);
});
afterAll(async () => {
  await Promise.all([team, second].map((one) => one?.[Symbol.asyncDispose]()));
  await postgres[Symbol.asyncDispose]();
});

async function subscribe({ socketUrl }: TestServer, key: string, sessionId: string, revision?: number) {
  const socket = new WebSocket(socketUrl, { headers: { authorization: `Bearer ${key}` } });
  onTestFinished(() => socket.terminate());
  const messages: ServerMessage[] = [];
  socket.on("message", (data) => messages.push(JSON.parse(String(data))));
  const closed = new Promise<number>((done) => socket.once("close", done));
  const heard = (part: object) =>
    waitFor(JSON.stringify(part), () =>
      messages.find((one) => expect.objectContaining(part).asymmetricMatch(one)),
    );
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "subscribe", sessionId, revision }));
  await heard({ type: "subscribed" });
  return { heard, closed };
}

test("an update, a revoked share and a revoked key on one reach a subscriber on the other", async () => {
  const { admin, server } = team;
  await admin.store.save("news", draftOf("first"));
  const bob = await server.user("bob");
  await admin.share("news", "bob", ["read"]);
  const { heard, closed } = await subscribe(second, bob.key, "news");
  await admin.store.save("news", draftOf("second"));
  expect(await heard({ type: "session.updated", revision: 2 })).toMatchObject({
    session: { cookies: [{ value: "second" }] },
  });
  await admin.call("DELETE", "/sessions/news/shares/bob");
  await heard({ type: "unsubscribed", reason: "revoked" });
  await admin.call("DELETE", `/keys/${bob.keyId}`);
  expect(await closed).toBe(SOCKET_CLOSE.keyRevoked);
});

test("a lease holds across both", async () => {
  const stores = [team.admin.store, (await adminAt(second)).store];
  await stores[0].save("count", draftOf("0"));
  const held = await stores[0].acquire("count", { purpose: "holding" });
  await expect(stores[1].acquire("count", { purpose: "trying" })).rejects.toMatchObject({
    code: "lease_held",
  });
  expect(await stores[1].breakLease("count")).toEqual(held.holder);
  await expect(held.commit(draftOf("stale"), 1)).rejects.toMatchObject({ code: "lease_lost" });
  await held.release();

  await Promise.all(
    [...stores, ...stores, ...stores].map(async (store) => {
      const lease = await store.acquire("count", { purpose: "counting", waitMs: 60_000 });
      const { record, session } = await store.get("count");
      await lease.commit(draftOf(String(Number(session.cookies[0].value) + 1)), record.revision);
      await lease.release();
    }),
  );
  expect((await stores[1].get("count")).session.cookies[0].value).toBe("6");
});

test.each([0, 1])("replica %i's browser is driven and closed through the other", async (index) => {
  const name = `work${index}`;
  const [near, far] = index ? [second, team.server] : [team.server, second];
  const [starter, closer] = await Promise.all([adminAt(near), adminAt(far)]);
  await team.store(name, "ada");
  const { heard } = await subscribe(far, far.adminKey, name);
  const { browser, browserWSEndpoint } = await starter.connect(name);
  await heard({ type: "browser.opened", browser });
  expect(await closer.call("GET", "/browsers")).toEqual({ browsers: [browser] });
  await expect(closer.store.acquire(name, { purpose: "a run" })).rejects.toMatchObject({
    code: "lease_held",
  });

  const { userAt, cutOff } = await attach(browserWSEndpoint.replace(`:${near.port}/`, `:${far.port}/`));
  expect(await userAt(`${team.site.url}/work`)).toBe("ada");
  await closer.call("DELETE", `/browsers/${browser.id}`);
  expect(await team.storedUser(name)).toBe("ada");
  await Promise.all([cutOff, heard({ type: "browser.closed", reason: "requested" })]);
  expect(await starter.call("GET", "/browsers")).toEqual({ browsers: [] });
});

test("a replica that shuts down writes its browser back, and frees the session", async () => {
  await using leaving = await startReplica();
  await team.store("leaving", "lee");
  const { userAt } = await attach((await (await adminAt(leaving)).connect("leaving")).browserWSEndpoint);
  expect(await userAt(`${team.site.url}/work`)).toBe("lee");
  await leaving.stop();
  expect([await team.whyClosed("leaving"), await team.storedUser("leaving")]).toEqual(["shutdown", "lee"]);
  expect((await team.stored("leaving")).holder).toBeUndefined();
});

/**
 * Writers who never pause, over all the replicas. Each write that is acknowledged makes a session,
 * which must then exist, or adds a cookie to the writer's own, which must then hold it.
 */
function startLoad(prefix: string, replicas: TestServer[]) {
  const made: string[] = [];
  const added = new Map<string, string[]>();
  const answered = replicas.map(() => 0);
  const failures: unknown[] = [];
  const [plain] = draftOf("x").session.cookies;
  let running = true;

  async function write(name: string) {
    const cookies = added.set(name, []).get(name)!;
    await team.admin.store.save(name, draftOf("x"));
    for (let turn = 0; running; turn++) {
      const index = turn % replicas.length;
      const { call } = replicas[index].admin;
      try {
        await call("POST", "/sessions", { name: `${name}-${turn}`, cookies: [plain] });
        made.push(`${name}-${turn}`);
        const before = await call("GET", `/sessions/${name}`);
        await call("PUT", `/sessions/${name}`, {
          cookies: [...before.cookies, { ...plain, name: `c${turn}` }],
        });
        cookies.push(`c${turn}`);
        answered[index]++;
      } catch (error) {
        failures.push((error as { code?: string }).code ?? "no answer");
        await delay(20);
      }
    }
  }
  const writers = Promise.all(Array.from({ length: WRITERS }, (_, n) => write(`${prefix}${n}`)));
  onTestFinished(() => {
    running = false;
  });

  return {
    failures,
    /** Waits until each of these replicas has acknowledged more. */
    progress(...indexes: number[]) {
      const from = [...answered];
      return waitFor(
        "more writes",
        () => indexes.every((index) => answered[index] >= from[index] + 12),
        60_000,
      );
    },
    async expectNothingLost() {
      running = false;
      await writers;
      const names = (await team.admin.store.list()).sessions.map(({ record }) => record.name);
      expect(names).toEqual(expect.arrayContaining(made));
      expect((await team.admin.call("GET", "/sessions")).total).toBe(names.length);
      for (const [name, cookies] of added) {
        const stored = (await team.stored(name)).session.cookies.map((cookie) => cookie.name);
        expect(stored).toEqual(expect.arrayContaining(cookies));
      }
    },
  };
}

test("killing a replica under load loses no acknowledged write", async () => {
  await using doomed = await startReplica();
  const load = startLoad("kill", [team.server, doomed]);
  await load.progress(0, 1);
  await doomed.stop("SIGKILL");
  await load.progress(0);
  await load.expectNothingLost();
  expect(new Set(load.failures)).toEqual(new Set(["no answer"]));
});

test.each(["cleanly", "crash"] as const)(
  "nor does a restart of PostgreSQL (%s), and a lease outlasts it",
  async (how) => {
    const { store } = team.admin;
    await store.save(how, draftOf("before"));
    const lease = await store.acquire(how, { purpose: "a long run" });
    const load = startLoad(how, [team.server, second]);
    await load.progress(0, 1);
    await postgres.stop(how);
    expect((await fetch(`${second.url}/health`)).status).toBe(503);
    const written = lease.commit(draftOf("during"), 1);
    await postgres.start();
    await written;
    await lease.release();
    await load.progress(0, 1);
    await load.expectNothingLost();
    expect(new Set(load.failures)).toEqual(new Set(["database_unavailable"]));

    await waitFor("health", async () => (await fetch(`${second.url}/health`)).ok);
    const { heard } = await subscribe(second, second.adminKey, how, 1);
    await heard({ type: "session.updated", revision: 2 });
    await store.save(how, draftOf("after"));
    await heard({ type: "session.updated", revision: 3 });
    expect(team.server.log() + second.log()).not.toContain(new URL(env.PSP_DATABASE_URL).password);
  },
);
