import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { cdpPerson } from "../support/browser.js";
import { startCli } from "../support/cli.js";
import { waitFor } from "../support/wait.js";
import { startXvfb } from "../support/xvfb.js";
import { startWorld } from "./support.js";

test("a login with a 3-second idle limit survives 30 seconds under psp refresh, and a control dies", async () => {
  using world = await startWorld({ rotate: true, idleMs: 3000 });
  for (const name of ["kept", "control"]) await world.store(name);
  expect(await world.whoIs("control")).toBe("control");

  const refresh = world.start(["refresh", "kept", "--every", "1s", "--json"]);
  await waitFor("the first round", async () => refresh.output.stdout.includes("\n"));
  await delay(30_000);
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

test("one round loads a real page for each session, and a dead one runs the failure command", async () => {
  using world = await startWorld({ rotate: true });
  for (const name of ["ada", "dead $(echo x)"]) await world.store(name);
  world.site.revoke("dead $(echo x)");
  const log = world.dir.file("failures");
  const result = await world.psp([
    "refresh",
    "--all",
    "--url",
    `${world.site.url}/home`,
    "--on-failure",
    `echo "$PSP_SESSION: $PSP_ERROR_CODE" >> ${log}`,
  ]);
  expect(result).toMatchObject({
    status: 3,
    stdout: expect.stringContaining("ada: refreshed, and logged in"),
  });
  expect(readFileSync(log, "utf8")).toBe("dead $(echo x): not_logged_in\n");
  expect(world.site.served).toContainEqual({ user: "ada", path: "/home" });
  expect(await world.whoIs("ada")).toBe("ada");
});

test("psp open shows the login in a window, and saves it when the window is closed", async () => {
  using world = await startWorld({ rotate: true });
  await using screen = await startXvfb();
  await world.store("ada");
  const open = startCli(["open", "ada", `${world.site.url}/home`, "--json"], {
    env: { ...world.env, DISPLAY: screen.display },
  });
  await waitFor("the window", async () => open.output.stdout.endsWith("\n") || open.child.exitCode !== null);
  const [tab] = await cdpPerson(JSON.parse(open.output.stdout).url).tabs();
  expect(await waitFor("the page", () => tab.evaluate("document.body.innerText"))).toBe("ada");
  await tab.close();
  expect((await open.done).status).toBe(0);
  expect(await world.whoIs("ada")).toBe("ada");
});
