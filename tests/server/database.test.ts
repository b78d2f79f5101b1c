import { afterAll, beforeAll, expect, test } from "vitest";
import { type Postgres, sql, startPostgres } from "../support/postgres.js";
import { startServer, type TestServer } from "../support/server.js";
import { KEY } from "../support/sessions.js";
import { waitFor } from "../support/wait.js";
import { create, listen, update } from "./support.js";

let postgres: Postgres;
let databaseUrl: string;
let first: TestServer;
const replica = (PSP_API_KEY?: string, ...args: string[]) =>
  startServer({ databaseUrl, args, env: { PSP_ENCRYPTION_KEY: KEY, PSP_API_KEY } });
beforeAll(async () => {
  postgres = await startPostgres();
  databaseUrl = await postgres.newDatabase();
  first = await replica("the-first-admin-key");
});
afterAll(async () => {
  await first[Symbol.asyncDispose]();
  await postgres[Symbol.asyncDispose]();
});

test("a replica that may have missed events closes its sockets with 1012, and a client catches up", async () => {
  const sessionId = await create(first.admin, "followed");
  const feed = await listen(first.socketUrl, first.admin.headers);
  const { revision } = await feed.ask({ type: "subscribe", sessionId });
  const ours = "datname = current_database() and application_name = 'psp'";
  await sql(databaseUrl, `select pg_terminate_backend(pid) from pg_stat_activity where ${ours}`);
  expect(await feed.closed).toBe(1012);
  await waitFor("a write", () => update(first.admin, sessionId, "meanwhile"));
  const again = await listen(first.socketUrl, first.admin.headers);
  await again.ask({ type: "subscribe", sessionId, revision });
  expect(await again.next()).toMatchObject({ session: { cookies: [{ value: "meanwhile" }] } });
});

test("audit entries are dropped once they are older than --keep-audit", async () => {
  const [old, recent] = [await create(first.admin, "old"), await create(first.admin, "recent")];
  const count = async (id: string) => (await first.admin.call("GET", `/audit?session=${id}`)).entries.length;
  expect([await count(old), await count(recent)]).toEqual([1, 1]);
  const age = "update psp_audit set at = at - $2::interval where session_id = $1";
  await sql(databaseUrl, age, [old, "8 days"]);
  await sql(databaseUrl, age, [recent, "6 days"]);
  await using _ = await replica("the-first-admin-key", "--keep-audit", "7d");
  await waitFor("the sweep", async () => (await count(old)) === 0);
  expect(await count(recent)).toBe(1);
});

// Last, since it ends the first replica's key.
test("a replica with another admin key is refused, unless it is told to replace the database's", async () => {
  await expect(replica("a-mistyped-admin-key")).rejects.toThrow("--replace-admin-key");
  expect((await first.admin.call("GET", "/me")).admin).toBe(true);

  await using second = await replica("the-second-admin-key", "--replace-admin-key");
  expect((await second.admin.call("GET", "/me")).admin).toBe(true);
  await expect
    .poll(async () => (await first.admin.request("GET", "/me")).status, { timeout: 30_000 })
    .toBe(401);
  expect(first.log() + second.log()).not.toContain(new URL(databaseUrl).password);
});
