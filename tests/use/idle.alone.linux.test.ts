import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { sized } from "../support/size.js";
import { waitFor } from "../support/wait.js";
import { startWorld } from "./support.js";

const SECONDS = sized({ short: 5, full: 30 });

test(`a login with a 3-second idle limit survives ${SECONDS} seconds under psp refresh, and a control dies`, async () => {
  using world = await startWorld({ rotate: true, idleMs: 3000 });
  for (const name of ["kept", "control"]) await world.store(name);
  expect(await world.whoIs("control")).toBe("control");

  const refresh = world.start(["refresh", "kept", "--every", "1s", "--json"]);
  await waitFor("the first round", async () => refresh.output.stdout.includes("\n"));
  await delay(SECONDS * 1000);
  const [kept] = world.site.logins;
  const since = world.site.served.length;
  await waitFor("one more request", async () => world.site.served.length > since || kept.dead);
  refresh.child.kill("SIGINT");
  const { status, stdout } = await refresh.done;

  expect([status, kept.dead]).toEqual([0, false]);
  expect(
    new Set(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).status),
    ),
  ).toEqual(new Set(["authenticated"]));
  expect((await world.stored("kept")).session.cookies[0].value).toBe(kept.token);
  expect(await world.whoIs("control")).toBeNull();
});
