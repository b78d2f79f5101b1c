import { expect, test } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { startServer } from "../support/server.js";
import { KEY } from "../support/sessions.js";

test("a replica with another admin key is refused, unless it is told to replace the database's", async () => {
  await using postgres = await startPostgres();
  const databaseUrl = await postgres.newDatabase();
  const replica = (PSP_API_KEY?: string, ...args: string[]) =>
    startServer({ databaseUrl, args, env: { PSP_ENCRYPTION_KEY: KEY, PSP_API_KEY } });
  await using first = await replica("the-first-admin-key");
  await expect(replica("a-mistyped-admin-key")).rejects.toThrow("--replace-admin-key");
  expect((await first.admin.call("GET", "/me")).admin).toBe(true);

  await using second = await replica("the-second-admin-key", "--replace-admin-key");
  expect((await second.admin.call("GET", "/me")).admin).toBe(true);
  await expect
    .poll(async () => (await first.admin.request("GET", "/me")).status, { timeout: 30_000 })
    .toBe(401);
  expect(first.log() + second.log()).not.toContain(new URL(databaseUrl).password);
});
