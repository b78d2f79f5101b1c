import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../src/browsers/launch-chromium.js";
import { launchFirefox } from "../../src/browsers/launch-firefox.js";
import { connectBidi } from "../../src/driver/bidi/connect.js";
import { readSettings } from "../../src/system/settings.js";
import { startBrowser, visit } from "../support/browser.js";
import { page, startSite } from "../support/site.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { startXvfb } from "../support/xvfb.js";
import { fakeProgram } from "./fake.js";

const settings = readSettings(process.env);
const answers = (url: string) =>
  fetch(`${url}/json/version`).then(
    ({ ok }) => ok,
    () => false,
  );

test("a temporary profile is private, and goes with the browser", async () => {
  await using browser = await launchChromium({ headless: true }, settings);
  if (process.platform !== "win32") expect(statSync(browser.userDataDir).mode & 0o777).toBe(0o700);
  const session = await browser.connect();
  expect((await session.send("Browser.getVersion")).product).toMatch(/\d/);
  expect(readdirSync(browser.userDataDir)).not.toContain("DevToolsActivePort");
  await browser.close();
  await expect(session.send("Browser.getVersion")).rejects.toMatchObject({ code: "browser_disconnected" });
  expect(existsSync(browser.userDataDir)).toBe(false);
});

test("Firefox's one session is PSP's from the start until it quits", async () => {
  await using firefox = await launchFirefox({ headless: true }, settings);
  const { ws_host, ws_port } = await waitFor("its address", () =>
    JSON.parse(readFileSync(`${firefox.userDataDir}/WebDriverBiDiServer.json`, "utf8")),
  );
  await firefox.connection.close();
  await expect(connectBidi(new URL(`ws://${ws_host}:${ws_port}/session`))).rejects.toMatchObject({
    code: "browser_busy",
  });
});

test.each([
  { name: "chromium", prefs: { "intl.accept_languages": "eo", "intl.selected_languages": "eo" } },
  { name: "firefox", prefs: { "intl.accept_languages": "eo" } },
] as const)(
  "$name takes preferences and a proxy, guards a kept profile and flushes it",
  async ({ name, prefs }) => {
    using dir = tempDir();
    await using proxy = await startSite({ hosts: [] }, () => ({
      ...page("Proxied"),
      cookies: ["kept=1; Max-Age=3600"],
    }));
    // Firefox takes its proxy as preferences.
    const proxyPrefs = {
      "network.proxy.type": 1,
      "network.proxy.no_proxies_on": "",
      "network.proxy.http": "127.0.0.1",
      "network.proxy.http_port": proxy.port,
      "network.proxy.ssl": "127.0.0.1",
      "network.proxy.ssl_port": proxy.port,
    };
    const settingsFor = {
      chromium: { prefs, proxy: `127.0.0.1:${proxy.port}` },
      firefox: { prefs: { ...prefs, ...proxyPrefs } },
    };
    const options = { name, userDataDir: dir.path, ...settingsFor[name] };
    await using first = await startBrowser(options);
    const seen = await visit(first.person, "http://proxied.test/", (tab) =>
      tab.evaluate("[document.title, navigator.language]"),
    );
    expect(seen).toEqual(["Proxied", "eo"]);
    await expect(startBrowser(options)).rejects.toMatchObject({ code: "profile_in_use" });
    await first.close();
    expect(await first.exited).toEqual({ code: 0, signal: null });

    const file =
      name === "firefox"
        ? "cookies.sqlite"
        : readdirSync(dir.path, { recursive: true, encoding: "utf8" }).find((path) => /Cookies$/.test(path));
    expect(readFileSync(dir.file(file!), "latin1")).toContain("proxied.test");
  },
);

test("a proxy's password is refused, and not quoted", async () => {
  const error = await launchChromium(
    { headless: true, proxy: "http://ada:hunter2@127.0.0.1:1" },
    settings,
  ).catch((e) => e);
  expect(error.code).toBe("bad_usage");
  expect(error.message + error.fix).not.toContain("hunter2");
});

// Displays, process groups and shell scripts as stand-ins belong to this system.
describe.runIf(process.platform === "linux")("on Linux", () => {
  test("a headed browser needs a display", async () => {
    const headed = (DISPLAY: string) =>
      startBrowser({ headless: false, env: { DISPLAY, WAYLAND_DISPLAY: "" } });
    await expect(headed("")).rejects.toMatchObject({ code: "no_display" });
    await using screen = await startXvfb();
    await using browser = await headed(screen.display);
    expect(await visit(browser.person, "about:blank", (tab) => tab.evaluate("screen.height"))).toBe(900);
  });

  test.each(["exit", "SIGKILL"])("the browser survives Ctrl-C, but not its parent's %s", async (end) => {
    const parent = fork(new URL("parent.ts", import.meta.url), {
      execArgv: ["--import", "tsx"],
      detached: true,
    });
    onTestFinished(() => void parent.kill("SIGKILL"));
    const [browser] = await once(parent, "message");
    process.kill(-parent.pid!, "SIGINT");
    await once(parent, "message");
    expect(await answers(browser.httpUrl)).toBe(true);

    if (end === "exit") parent.send("exit");
    else parent.kill("SIGKILL");
    await waitFor("the profile to go", () => !existsSync(browser.userDataDir));
    await waitFor("the browser to end", async () => !(await answers(browser.httpUrl)));
  });

  test("an early exit is explained, and the browser never saw PSP's secrets", async () => {
    using dir = tempDir();
    const executable = fakeProgram(
      dir.file("browser"),
      'echo "key=$PSP_PASSPHRASE other=$OTHER" >&2; exit 7',
    );
    const launch = launchChromium(
      { executable, headless: true },
      readSettings({ PSP_PASSPHRASE: "x", OTHER: "y" }),
    );
    await expect(launch).rejects.toThrow("exited with status 7 before it was ready. It said: key= other=y");
  });

  test("a start that hangs ends on its deadline or its signal, with all its processes", async () => {
    using dir = tempDir();
    const note = dir.file("note");
    writeFileSync(note, "");
    const executable = fakeProgram(dir.file("browser"), `sleep 600 & echo "$! $1" > "${note}"; wait`);
    const stop = new AbortController();
    const launch = launchChromium({ executable, headless: true, signal: stop.signal }, settings);
    const [, child, profile] = await waitFor("the start", () =>
      /(\d+) --user-data-dir=(.+)\n/.exec(readFileSync(note, "utf8")),
    );
    stop.abort();
    await expect(launch).rejects.toMatchObject({ code: "cancelled" });
    expect(existsSync(profile!)).toBe(false);
    const status = `/proc/${child}/status`;
    await waitFor(
      "its child to end",
      () => !existsSync(status) || /State:\s+Z/.test(readFileSync(status, "utf8")),
    );

    await expect(
      launchChromium({ executable, headless: true, timeoutMs: 50 }, settings),
    ).rejects.toMatchObject({ code: "timeout" });
  });
});
