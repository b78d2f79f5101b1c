import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { startXvfb } from "../support/xvfb.js";
import { installed, SECRET, startCapture, startCookieSite, writeTree } from "./support.js";

const data = tempDir();
const scratch = tempDir();
let site: Awaited<ReturnType<typeof startCookieSite>>;
let screen: Awaited<ReturnType<typeof startXvfb>>;
let browser: ReturnType<typeof spawn>;

/** Starts the browser as its owner would, with no debugging switch, or opens a tab in the running one. */
function open(url: string) {
  const args = [
    `--user-data-dir=${data.path}`,
    "--no-first-run",
    "--window-position=10,10",
    "--window-size=1050,880",
    "--password-store=basic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ];
  const env = { ...process.env, DISPLAY: screen.display };
  return spawn(installed.executable, [...args, url], { env, stdio: "ignore", detached: true });
}

// The question is drawn inside the window, centred. How far down its buttons are depends on the fonts.
const BUTTON_X = { Allow: 698, Cancel: 609 };
const BUTTON_Y = [316, 296, 336, 276, 356];

async function answer(run: ReturnType<typeof startCli>, button: keyof typeof BUTTON_X) {
  await waitFor("the message", () => run.output.stderr.includes("Waiting for you to click Allow"));
  const env = { ...process.env, DISPLAY: screen.display };
  let clicks = 0;
  const clickAndWait = () => {
    const y = BUTTON_Y[clicks++ % BUTTON_Y.length];
    spawnSync("xdotool", ["mousemove", `${BUTTON_X[button]}`, `${y}`, "click", "1"], { env });
    // The browser ignores a click that comes soon after the question, or after another click.
    return Promise.race([run.done, delay(1000)]);
  };
  return waitFor("the click to count", clickAndWait, 60_000);
}

beforeAll(async () => {
  [site, screen] = await Promise.all([startCookieSite(), startXvfb()]);
  writeTree(data.path, { "Local State": { devtools: { remote_debugging: { "user-enabled": true } } } });
  browser = open(`${site.origin("app.localhost")}/login`);
  await waitFor(
    "the browser",
    () => site.requests.length > 0 && existsSync(data.file("DevToolsActivePort")),
    60_000,
  );
});
afterAll(async () => {
  if (browser?.pid) {
    process.kill(-browser.pid, "SIGKILL");
    await once(browser, "exit");
  }
  await Promise.all([site?.close(), screen?.close()]);
  for (const folder of [data, scratch]) folder[Symbol.dispose]();
});

test("Cancel ends the capture, and no copy is read instead", async () => {
  const run = startCapture(data.path, scratch.path);
  const { status, json } = await answer(run, "Cancel");
  expect(json().error).toMatchObject({
    code: "consent_required",
    message: expect.stringContaining("refused"),
  });
  expect(status).toBe(2);
  expect(existsSync(run.file)).toBe(false);
});

test("Allow serves a capture, and then a restore", async () => {
  const run = startCapture(data.path, scratch.path);
  const captured = await answer(run, "Allow");
  expect(captured.status, captured.all).toBe(0);
  const session = run.session();
  expect(session.source.captureMethod).toBe("cdp");
  expect(session.cookies).toMatchObject([{ name: "sid", value: SECRET }]);
  expect(session.extensions.tabs).toMatchObject([{ url: `${site.origin("app.localhost")}/login` }]);

  session.cookies[0].domain = "second.localhost";
  writeFileSync(run.file, JSON.stringify(session));
  const args = [
    "restore",
    run.file,
    "--ignore-checksum",
    "--browser",
    installed.name,
    "--profile",
    data.path,
  ];
  const restored = await answer(startCli(args), "Allow");
  expect(restored.status, restored.all).toBe(0);
  const url = `${site.origin("second.localhost")}/`;
  await once(open(url), "exit");
  const request = await waitFor("the visit", () => site.requests.find((seen) => seen.url === url));
  expect(request.cookie).toBe(`sid=${SECRET}`);
});
