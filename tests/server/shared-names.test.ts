import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { saveNamed } from "../../src/named/save.js";
import { cloneNamed, rollbackNamed } from "../../src/operations/copy.js";
import { importNamed } from "../../src/operations/exchange.js";
import { login } from "../../src/operations/login.js";
import { Sync } from "../../src/sync/sync.js";
import { readSettings } from "../../src/system/settings.js";
import { startServer } from "../support/server.js";
import { cookie, sessionOf } from "../support/sessions.js";
import { tempDir } from "../support/temp.js";
import { create, share } from "./support.js";

test("a new login goes into another user's session only by its id", async () => {
  await using server = await startServer();
  using dir = tempDir();
  const [ada, bob] = [await server.user("ada"), await server.user("bob")];
  const host = {
    settings: readSettings({ PSP_HOME: dir.path, PSP_SERVER_URL: server.url, PSP_API_KEY: bob.key }),
  };
  const id = await create(ada, "work", "ada's");
  await share(ada, id, "bob", "write");
  await create(bob, "other");
  const session = sessionOf({ cookies: [cookie({ value: "bob's" })] }, { name: "work" });
  const file = dir.file("work.psp.json");
  writeFileSync(file, JSON.stringify(session));
  const held = async (reference: string) =>
    (await bob.call("GET", `/sessions/${reference}`)).cookies[0].value;

  for (const attempt of [
    () => login("work", undefined, {}, host),
    () => saveNamed("work", session, { force: true }, host),
    () => importNamed(file, { replace: true }, host),
    () => importNamed(file, { name: "work", force: true }, host),
    () => cloneNamed("other", "work", { replace: true }, host),
    async () => (await Sync.open(file, {}, host)).once("local"),
  ])
    await expect(attempt(), String(attempt)).rejects.toMatchObject({
      code: "session_exists",
      message: expect.stringContaining("ada owns"),
      fix: expect.stringContaining(id),
    });
  expect((await ada.call("GET", `/sessions/${id}/summary`)).revision).toBe(1);

  // An id means that session, even beside one's own of the same name.
  await create(bob, "work", "own");
  await importNamed(file, { name: id, replace: true }, host);
  expect([await held(id), await held("work")]).toEqual(["bob's", "own"]);
  await rollbackNamed(id, undefined, host);
  expect([await held(id), await held("work")]).toEqual(["ada's", "own"]);
  await (await Sync.open(file, { name: id }, host)).once("local");
  expect([await held(id), await held("work")]).toEqual(["bob's", "own"]);
});
