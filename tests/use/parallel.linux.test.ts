import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { runChild } from "../../src/system/child.js";
import { libraryUrl, testEnv } from "../support/cli.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { headlessShell } from "../support/shell.js";
import { sized } from "../support/size.js";
import { waitFor } from "../support/wait.js";
import { inBrowser, startWorld } from "./support.js";

useLightBrowsers();

const SHARERS = sized({ short: 3, full: 4 });
const WORKERS = sized({ short: 4, full: 8 });

test(`${SHARERS} --shared commands overlap, each in its own tabs, and outlive the first`, {
  timeout: 240_000,
}, async () => {
  using world = await startWorld();
  await world.store("ada");
  const gate = world.dir.file("go");
  // Each page renews the single-use token without pause, and goes on doing so after its command has gone.
  const job = inBrowser(`
    await page.goto(site + "/client");
    const popup = context.waitForEvent("page");
    await page.evaluate('void open("/blank")');
    await popup;
    // Only now, since a lock that is granted while the page waits for its popup is refused.
    await page.evaluate("window.turns = 0; void (async () => { while (await renew()) turns++; })()");
    console.log("started");
    await until("${gate}");
    const from = await page.evaluate("turns");
    await page.waitForFunction("turns > " + (from + 2), null, { polling: 50 });
    console.log("tabs", context.pages().length, await page.evaluate("renew()"));`);
  const start = () => world.start(["run", "ada", "--shared", "--", ...job]);
  const started = (run: ReturnType<typeof start>) =>
    waitFor(
      "a command to start",
      async () => run.output.stdout.includes("started") || run.child.exitCode !== null,
      90_000,
    );

  const first = start();
  await started(first);
  const others = Array.from({ length: SHARERS - 1 }, start);
  await Promise.all(others.map(started));
  expect(
    [first, ...others].map(({ child }) => child.exitCode),
    first.output.stderr,
  ).toEqual(Array(SHARERS).fill(null));
  first.child.kill("SIGKILL");
  writeFileSync(gate, "");
  for (const result of await Promise.all(others.map(({ done }) => done))) {
    expect(world.site.logins[0].dead, "a token was spent twice").toBe(false);
    expect(result, result.stderr).toMatchObject({ status: 0, stdout: "started\ntabs 2 ada\n" });
  }
  await first.done;

  // The killed command's tab may be the last to settle, and nobody is left to wait for the keeper.
  await waitFor("the release", async () => !(await world.stored("ada")).holder);
  const { session } = await world.stored("ada");
  expect(world.site.logins[0].dead).toBe(false);
  expect(session.indexedDB?.[0].objectStores[0].records[0].value).toBe(world.site.logins[0].refresh);
  expect((await world.history("ada")).uses.filter(({ action }) => action.includes("shared"))).toHaveLength(1);
});

test(`Playwright Test passes with ${WORKERS} workers, two roles and a pool, on a rotating site`, {
  timeout: 400_000,
}, async () => {
  using world = await startWorld({ rotate: true });
  for (const name of ["admin", "member"]) await world.store(name);
  for (const name of ["worker-1", "worker-2", "worker-3"]) await world.store(name, name, { tags: ["pool"] });
  mkdirSync(world.dir.file("results"));
  const env = testEnv({
    ...world.env,
    HEADLESS_SHELL: await headlessShell(),
    FIXTURE: libraryUrl("playwright-test"),
    RESULTS: world.dir.file("results"),
    VITEST: undefined,
  });
  const status = await runChild(
    process.execPath,
    [resolve("node_modules/@playwright/test/cli.js"), "test", `--workers=${WORKERS}`],
    { env, cwd: resolve("tests/use/suite") },
  );
  expect(status).toBe(0);

  const workers = new Set(world.site.served.flatMap(({ path }) => /^\/work\/(\d+)$/.exec(path)?.[1] ?? []));
  expect(workers.size).toBe(WORKERS);
  for (const { user } of world.site.logins) expect(await world.whoIs(user)).toBe(user);
});

test("the Python Selenium recipe runs in the login", async () => {
  using world = await startWorld({ rotate: true });
  await world.store("ada");
  // Debian installs Selenium for its own Python, which need not be the first on PATH.
  const result = await world.psp([
    "run",
    "ada",
    "--",
    "/usr/bin/python3",
    "examples/recipes/selenium_job.py",
    `${world.site.url}/work`,
  ]);
  expect(result, result.all).toMatchObject({ status: 0, stdout: "ada\n" });
  expect(await world.whoIs("ada")).toBe("ada");
});
