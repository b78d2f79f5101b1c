import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { chromium as patchright } from "patchright-core";
import { chromium as playwright } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { RunLogEvent } from "../../src/runs/run-log.js";
import { PEER_NODE, root, run } from "../adapters/programs.js";
import { BYTES, getText, rawSocket, startFileSite, upgradeStatus } from "../gateway/support.js";
import { runCli } from "../support/cli.js";
import { openSocket } from "../support/socket.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { startXvfb } from "../support/xvfb.js";
import { acquire, type Bridge, browserPid, startBridge } from "./support.js";

const dir = tempDir();
const profile = dir.file(".pdpp/profiles/work");
let screen: Awaited<ReturnType<typeof startXvfb>>;
let site: Awaited<ReturnType<typeof startFileSite>>;
let bridge: Bridge;
let env: Record<string, string>;

beforeAll(async () => {
  [screen, site] = await Promise.all([startXvfb(), startFileSite()]);
  mkdirSync(profile, { recursive: true });
  env = { HOME: dir.path, PSP_HOME: dir.file("home"), DISPLAY: screen.display };
  const NODE_OPTIONS = `--expose-gc --import ${resolve("tests/bridge/report-memory.mjs")}`;
  bridge = await startBridge(["--profile", "work", "--allow-host", "desk.test"], {
    env: { ...env, NODE_OPTIONS, PDPP_HOST_BRIDGE_LOG: dir.file("bridge.log") },
  });
});

afterAll(async () => {
  await bridge?.stop();
  await screen?.close();
  site?.close();
  dir[Symbol.dispose]();
});

test("a profile that PDPP made is used where it is, and a second bridge is told that it is in use", async () => {
  expect(bridge.profilePath).toBe(profile);
  expect(existsSync(dir.file("home/profiles"))).toBe(false);
  const [second, samePort] = await Promise.all([
    runCli(["bridge", "--profile", "work", "--port", "0"], { env }),
    runCli(["bridge", "--profile", "other", "--port", new URL(bridge.url).port], { env }),
  ]);
  expect(second.stderr).toContain(`(process ${browserPid(profile)}). [profile_in_use]`);
  expect(second.status).toBe(4);
  expect(samePort.stderr).toMatch(/is not free.*\[listen_failed\]/);
});

describe("clients", () => {
  test.each([
    ["Playwright", playwright],
    ["Patchright", patchright as unknown as typeof playwright],
  ])("%s attaches, and a dialog waits for it", async (_, tool) => {
    const headers = { "x-pdpp-bridge-token": bridge.token };
    const browser = await tool.connectOverCDP(bridge.url.replace("ws:", "http:"), { headers });
    const page = await browser.contexts()[0].newPage();
    await page.goto(site.url);
    expect(await page.evaluate("navigator.webdriver")).toBe(false);
    // Long enough for the bridge to have dismissed it, if it would.
    page.once("dialog", (dialog) => delay(200).then(() => dialog.accept("typed")));
    expect(await page.evaluate("prompt('Code?')")).toBe("typed");
    await expect(page.goto("file:///")).rejects.toThrow(/PSP refused this/);
    await page.close();
    await browser.close();
  });

  test("Puppeteer attaches, and cannot quit the browser", async () => {
    const scenario = [
      "tests/peers/run.ts",
      "bridge",
      "puppeteerAttaches",
      bridge.url,
      bridge.token,
      site.url,
    ];
    expect(await run(PEER_NODE, ["--import", "tsx", ...scenario], { cwd: root })).toMatch(/^passed$/m);
    await bridge.logged("asked the browser to quit");
    expect(await upgradeStatus(bridge.cdpUrl)).toBe(101);
  });

  test("only the token, the bridge's own names and no foreign page get in", async () => {
    const statuses = await Promise.all([
      upgradeStatus(bridge.url),
      upgradeStatus(`${bridge.url}/?token=wrong`),
      upgradeStatus(bridge.cdpUrl, { host: "other.test" }),
      upgradeStatus(bridge.cdpUrl, { origin: "https://other.test" }),
      upgradeStatus(bridge.cdpUrl, { host: "desk.test:7670" }),
    ]);
    expect(statuses).toEqual([401, 401, 403, 403, 101]);
    const headers = { authorization: `Bearer ${bridge.token}`, host: "host.docker.internal:7670" };
    const { body } = await getText(`${bridge.url.replace("ws:", "http:")}/json/version`, headers);
    expect(JSON.parse(body).webSocketDebuggerUrl).toMatch(/^ws:\/\/host\.docker\.internal:7670\/.*token=/);
    await bridge.logged("127.0.0.1 was refused");
    expect(readFileSync(dir.file("bridge.log"), "utf8")).toContain("127.0.0.1 was refused");
    expect(statSync(dir.file("bridge.log")).mode & 0o777).toBe(0o600);
  });
});

describe("acquireBrowser", () => {
  test("a wrong token fails closed", async () => {
    await expect(
      acquire({ ...bridge.nearEnv, PSP_HOST_BROWSER_BRIDGE_TOKEN: "wrong" }),
    ).rejects.toMatchObject({
      code: "host_browser_bridge_unavailable",
      message: expect.stringContaining("refused the token"),
      fix: expect.stringContaining("PSP_HOST_BROWSER_BRIDGE_TOKEN="),
    });
  });

  test("a job sees only its own tabs, its files cross as bytes, and its tabs close with it", async () => {
    const everyone = await openSocket(bridge.cdpUrl);
    // By id, since an earlier test's tab may still be closing.
    const tabs = async (): Promise<string[]> =>
      (await everyone.send("Target.getTargets")).targetInfos
        .filter(({ type }: any) => type === "page")
        .map(({ targetId }: any) => targetId);
    const before = await tabs();
    const job = await acquire(bridge.nearEnv);
    const pages = (await job.context()).pages();
    expect([job.source, pages.length]).toEqual(["bridge", 1]);
    const [page] = pages;
    await page.goto(site.url);

    writeFileSync(dir.file("report.txt"), "from the job");
    await page.setInputFiles("input", dir.file("report.txt"));
    const { name, body } = await waitFor("the upload", () => site.uploads.pop());
    expect([name, String(body)]).toEqual(["report.txt", "from the job"]);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("a")]);
    await download.saveAs(dir.file("data.bin"));
    expect(readFileSync(dir.file("data.bin")).equals(BYTES)).toBe(true);

    await job.release();
    await waitFor("the job's tab to close", async () => (await tabs()).every((id) => before.includes(id)));
    await everyone.close();
  });

  test("a dialog waits for the person, and an interaction ends by its condition or its deadline", async () => {
    const events: RunLogEvent[] = [];
    await using job = await acquire(bridge.nearEnv, { onEvent: (event) => events.push(event) });
    const [page] = (await job.context()).pages();
    await page.goto(site.url);
    let answer: unknown;
    void page.evaluate("confirm('Is this you?')").then((given) => {
      answer = given;
    });
    await page.waitForEvent("dialog");
    const asking = { message: "Say yes.\nForged line", page, until: () => answer !== undefined };
    await expect(job.requestInteraction({ ...asking, timeoutMs: 300 })).rejects.toMatchObject({
      code: "interaction_timeout",
    });
    await bridge.logged("kind=host_browser_required Say yes. Forged line");

    const waiting = job.requestInteraction(asking);
    const xdotool = (...args: string[]) => execFileSync("xdotool", args, { env: { ...process.env, ...env } });
    await waitFor("the person's Enter to count", async () => {
      xdotool("mousemove", "500", "500");
      xdotool("key", "Return");
      await delay(200);
      return answer !== undefined;
    });
    expect([await waiting, answer]).toEqual([{ by: "condition" }, true]);
    expect(events.slice(2).map(({ type, kind }) => kind ?? type)).toEqual([
      ...["host_browser_required", "interaction_failed"],
      ...["host_browser_required", "interaction_completed"],
    ]);
  });
});

describe("rough use", () => {
  async function held(): Promise<{ megabytes: number; sockets: number }> {
    const from = bridge.output.stderr.length;
    bridge.child.kill("SIGUSR2");
    const [, json] = await waitFor("the figures", () =>
      /holds (.*)\n/.exec(bridge.output.stderr.slice(from)),
    );
    return JSON.parse(json);
  }
  async function inTab() {
    const client = await rawSocket(bridge.cdpUrl);
    const ask = async (method: string, params: object, sessionId?: string) =>
      (await client.exchange(JSON.stringify({ id: 1, method, params, sessionId }))).result;
    const { browserContextId } = await ask("Target.createBrowserContext", { disposeOnDetach: true });
    const { targetId } = await ask("Target.createTarget", { url: "about:blank", browserContextId });
    const { sessionId } = await ask("Target.attachToTarget", { targetId, flatten: true });
    return { ...client, ask, sessionId };
  }

  test("abrupt closes, 50 MB frames and a slow reader leave the bridge up, and holding no more than before", async () => {
    const before = await held();
    for (let round = 0; round < 50; round++) {
      const { socket } = await rawSocket(bridge.cdpUrl);
      socket.send(
        JSON.stringify({ id: 1, method: "Target.getTargets", params: { pad: "x".repeat(200_000) } }),
      );
      if (round % 2) socket.terminate();
      else socket.close();
    }

    const { socket, ask, sessionId } = await inTab();
    const size = 50 * 2 ** 20;
    const { result } = await ask("Runtime.evaluate", { expression: `"${"x".repeat(size)}"` }, sessionId);
    expect(result.value.length).toBe(size);

    // It asks for 80 MB and reads none. The pipe is shared, so the bridge holds that, and only once.
    socket.pause();
    const evaluate = (id: number, expression: string) =>
      socket.send(JSON.stringify({ id, method: "Runtime.evaluate", params: { expression }, sessionId }));
    for (let id = 1; id <= 80; id++) evaluate(id, `"x".repeat(2 ** 20)`);
    evaluate(81, `location = "${site.url}#answered"`);
    const other = await openSocket(bridge.cdpUrl);
    await waitFor("the browser to have answered them all", async () =>
      JSON.stringify(await other.send("Target.getTargets")).includes("#answered"),
    );
    expect((await held()).megabytes - before.megabytes).toBeLessThan(90);
    const ids: number[] = [];
    socket.on("message", (data: Buffer) =>
      ids.push(Number(/^\{"id":(\d+)/.exec(data.toString("latin1", 0, 20))?.[1])),
    );
    socket.resume();
    await waitFor("every reply", () => ids.includes(80));
    expect(ids.filter(Boolean).slice(0, 80)).toEqual(Array.from({ length: 80 }, (_, at) => at + 1));

    // This time it hangs up with the replies unread. By now the kernel's own buffers may take 36 MB of them.
    socket.pause();
    for (let id = 1; id <= 80; id++) evaluate(id, `"x".repeat(2 ** 20)`);
    await waitFor("replies to pile up", async () => (await held()).megabytes > before.megabytes + 12);
    socket.terminate();
    await other.close();
    await waitFor("the bridge to let go of it all", async () => {
      const { megabytes, sockets } = await held();
      expect(sockets).toBeLessThanOrEqual(before.sockets);
      expect(megabytes - before.megabytes).toBeLessThan(5);
      return true;
    });
  });

  test("tabs that close as they open, a tab that crashes, and the last window closing, leave the bridge serving", async () => {
    for (let round = 0; round < 2; round++) (await inTab()).socket.terminate();
    const { socket, sessionId, ask } = await inTab();
    await ask("Inspector.enable", {}, sessionId);
    await ask("Runtime.evaluate", { expression: "0" }, sessionId);
    const events: string[] = [];
    socket.on("message", (data) => events.push(String(data)));
    socket.send(JSON.stringify({ id: 2, method: "Page.crash", sessionId }));
    await waitFor("the crash", () => events.some((text) => text.includes("Inspector.targetCrashed")));
    socket.close();
    const client = await openSocket(bridge.cdpUrl);
    await waitFor("every tab to close", async () => {
      const tabs = (await client.send("Target.getTargets")).targetInfos.filter(
        ({ type }: any) => type === "page",
      );
      for (const { targetId } of tabs) await client.send("Target.closeTarget", { targetId });
      return tabs.length === 0;
    });
    await client.close();
    await using job = await acquire(bridge.nearEnv);
    expect((await (await job.context()).pages()[0].goto(site.url))?.status()).toBe(200);
  });

  test("a browser crash is announced to the person, to clients and to a waiting job", async () => {
    const { closed } = await rawSocket(bridge.cdpUrl);
    await using job = await acquire(bridge.nearEnv);
    const waiting = job.requestInteraction({ message: "Wait here." }).catch((error) => error);
    await bridge.logged("Wait here.");
    process.kill(browserPid(profile), "SIGKILL");
    expect(await closed).toBe(1011);
    expect(await waiting).toMatchObject({ code: "browser_disconnected" });
    const { status, stderr } = await bridge.done;
    expect(stderr).toMatch(
      /Error: The browser crashed.*\[browser_disconnected\]\nFix: Start the bridge again/,
    );
    expect(stderr).not.toContain(bridge.token);
    expect(status).toBe(1);
  });
});
