import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectBrowser } from "../../src/driver/cdp/running-browser.js";
import { createGateway } from "../../src/gateway/gateway.js";
import { type ListeningGateway, listenGateway } from "../../src/gateway/listen.js";
import { capture } from "../../src/index.js";
import { startBrowser, type TestBrowser } from "../support/browser.js";
import { openSocket, type Socket } from "../support/socket.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { BYTES, getText, rawSocket, startFileSite, TOKEN, upgradeStatus } from "./support.js";

const dir = tempDir();
const secret = dir.file("secret.txt");
const secretUrl = pathToFileURL(secret).href;
let browser: TestBrowser;
let gateway: ListeningGateway;
let site: Awaited<ReturnType<typeof startFileSite>>;
let client: Socket;
/** Not through the gateway: what the person at the window does. */
let person: Socket;
let page: string;

async function openTab(url: string) {
  const { targetId } = await client.send("Target.createTarget", { url });
  const { sessionId } = await client.send("Target.attachToTarget", { targetId, flatten: true });
  await waitFor("the page", async () => (await evaluate("document.title", sessionId)) === "Files");
  return { targetId, sessionId };
}
const evaluate = async (expression: string, sessionId: string) =>
  (await client.send("Runtime.evaluate", { expression, userGesture: true }, sessionId)).result.value;

beforeAll(async () => {
  writeFileSync(secret, "the host's own");
  const prefs = { "download.default_directory": dir.file("Downloads") };
  [browser, site] = await Promise.all([startBrowser({ prefs }), startFileSite()]);
  gateway = await listenGateway({
    browser: await connectBrowser(browser.wsUrl),
    gate: { token: TOKEN, hostnames: ["host.docker.internal"] },
    confine: { filesIn: dir.path },
  });
  [client, person] = await Promise.all([openSocket(gateway.cdpUrl), openSocket(browser.wsUrl)]);
  page = (await openTab(site.url)).sessionId;
});

afterAll(async () => {
  await gateway?.close();
  await browser?.close();
  site?.close();
  dir[Symbol.dispose]();
});

describe("the gate", () => {
  const bearer = { authorization: `Bearer ${TOKEN}` };

  test.each([
    [101, `?token=${TOKEN}`, {}],
    [101, "", bearer],
    [101, "", { "x-pdpp-bridge-token": TOKEN }],
    [101, "", { ...bearer, host: "host.docker.internal:7670" }],
    [401, "", {}],
    [401, "?token=", {}],
    [401, `?token=${TOKEN}x`, {}],
    [401, "", { "x-pdpp-bridge-token": "wrong" }],
    [403, "", { ...bearer, host: "evil.example" }],
    [403, "", { ...bearer, origin: "https://evil.example" }],
    [403, "", { ...bearer, origin: "null" }],
  ])("answers %i to %j with %j", async (status, query, headers) => {
    expect(await upgradeStatus(`ws://127.0.0.1:${gateway.port}/${query}`, headers)).toBe(status);
    const plain = await getText(`http://127.0.0.1:${gateway.port}/json/version${query}`, headers);
    expect(plain.status).toBe(status === 101 ? 200 : status);
    expect(plain.body.includes(TOKEN)).toBe(status === 101);
  });

  test("/json/version gives a URL under the name that the caller used", async () => {
    const headers = { ...bearer, host: "host.docker.internal:7670" };
    const { body } = await getText(`http://127.0.0.1:${gateway.port}/json/version`, headers);
    expect(JSON.parse(body).webSocketDebuggerUrl).toBe(
      `ws://host.docker.internal:7670/devtools/browser/psp?token=${TOKEN}`,
    );
  });

  test("with no token of the user's, the address holds a secret, in its path or in its host name", async () => {
    const own = await listenGateway({ browser });
    const bare = `127.0.0.1:${own.port}`;
    const secret = new URL(own.cdpUrl).pathname.split("/")[1];
    expect(own.debuggerAddress).toBe(`${secret}.localhost:${own.port}`);
    for (const path of ["/", "/json/version", "/json/list", "/devtools/browser/psp", `/${secret}0/json`]) {
      for (const host of [bare, `${"0".repeat(32)}.localhost:${own.port}`]) {
        const { status, body } = await getText(`http://${bare}${path}`, { host });
        expect([status, await upgradeStatus(`ws://${bare}${path}`, { host })]).toEqual(
          host === bare ? [401, 401] : [403, 403],
        );
        expect(body).not.toContain(secret);
      }
    }
    expect(await upgradeStatus(own.cdpUrl)).toBe(101);
    expect(await upgradeStatus(own.cdpUrl, { origin: "chrome-extension://abc" })).toBe(101);
    expect(await upgradeStatus(own.cdpUrl, { origin: `http://${bare}` })).toBe(403);
    expect(await upgradeStatus(own.cdpUrl, { host: "evil.example" })).toBe(403);
    const { body } = await getText(`http://${bare}/json/version`, { host: own.debuggerAddress });
    expect(JSON.parse(body).webSocketDebuggerUrl).toBe(own.cdpUrl);
    expect((await capture(own.debuggerAddress)).cookies).toEqual([]);
    await own.close();
    const gone = await capture(own.debuggerAddress).catch((error) => error);
    expect(gone.message).toContain(`No browser answered at ${bare}`);
  });

  test("a tab can be opened over HTTP, and has a socket of its own that ends with it", async () => {
    const own = await listenGateway({ browser });
    const json = own.cdpUrl.replace("ws:", "http:").replace(/devtools.*/, "json");
    expect((await getText(`${json}/new`)).status).toBe(404);
    const tab = await (await fetch(`${json}/new?about:blank%23mine`, { method: "PUT" })).json();
    const { exchange, closed } = await rawSocket(tab.webSocketDebuggerUrl);
    await waitFor("the tab's answer", async () => {
      const reply = await exchange(
        '{"id":1,"method":"Runtime.evaluate","params":{"expression":"location.hash"}}',
      );
      expect(reply).toEqual({ id: 1, result: { result: { type: "string", value: "#mine" } } });
      return true;
    });
    expect((await getText(`${json}/close/${tab.id}`)).status).toBe(200);
    await closed;
    expect(await upgradeStatus(`${own.cdpUrl.replace(/browser.psp$/, "page")}/0123`)).toBe(404);
    await own.close();
  });

  test("it mounts under a prefix, in front of a URL with a query, and counts its clients", async () => {
    const events: string[] = [];
    const mounted = await createGateway({
      browser: await connectBrowser(gateway.cdpUrl),
      prefix: "/browsers/1",
      gate: { token: "another", hostnames: "checked" },
      onEvent: ({ type }) => events.push(type),
    });
    const server = createServer(mounted.request).on("upgrade", mounted.upgrade).listen(0, "127.0.0.1");
    await once(server, "listening");
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const { body } = await getText(`${origin}/browsers/1/json/version?token=another`);
    expect(JSON.parse(body).webSocketDebuggerUrl).toBe(mounted.urlAt(origin));

    const opened = mounted.lastActivity();
    const { exchange, closed } = await rawSocket(mounted.urlAt(origin));
    expect((await exchange('{"id":1,"method":"Browser.getVersion"}')).result.product).toMatch(/\d/);
    expect(mounted.clients()).toBe(1);
    expect(mounted.lastActivity()).toBeGreaterThan(opened);
    expect(await exchange('{"id":2,"method":"Browser.cl\\u006fse"}')).toEqual({ id: 2, result: {} });
    expect(await closed).toBe(1000);
    await waitFor("the client to be counted out", () => mounted.clients() === 0);
    expect(events.sort()).toEqual(["connected", "disconnected", "quit"]);
    await client.send("Browser.getVersion");
    await mounted.close();
    server.close();
  });
});

describe("the host's disk", () => {
  const drag = (data: object) => ({
    type: "drop",
    x: 5,
    y: 5,
    data: { items: [], dragOperationsMask: 1, ...data },
  });
  const nested = (method: string, params: object) => ({
    sessionId: "any",
    message: JSON.stringify({ id: 1, method, params }),
  });

  test.each([
    ...[secretUrl, ` FILE:${secret}`, `fi\tle://${secret}`, `view-source:${secretUrl}`, secret]
      .concat(
        "chrome://version",
        "about:version",
        "devtools://devtools/bundled/inspector.html",
        "blob:file:///x",
      )
      .map((url) => ["Page.navigate", { url }]),
    ["Target.createTarget", { url: secretUrl }],
    ["Target.createTarget", { url: [secretUrl] }],
    ["Network.loadNetworkResource", { url: secretUrl }],
    ["Fetch.continueRequest", { requestId: "1", url: secretUrl }],
    ["DOM.setFileInputFiles", { files: [secret] }],
    ["Page.handleFileChooser", { action: "accept", paths: [secret] }],
    ["Input.dispatchDragEvent", drag({ files: [secret] })],
    ["Input.dispatchDragEvent", drag({ items: [{ mimeType: "text/uri-list", data: secretUrl }] })],
    ["Extensions.loadUnpacked", { path: dir.path }],
    ["PWA.install", { installUrlOrBundleUrl: secretUrl }],
    ["Target.exposeDevToolsProtocol", { targetId: "any" }],
    ["Target.openDevTools", { targetId: "any" }],
    ["Target.sendMessageToTarget", nested("Page.navigate", { url: secretUrl })],
    ["Target.sendMessageToTarget", nested("Target.sendMessageToTarget", {})],
    ["Target.sendMessageToTarget", nested("Fetch.fulfillRequest", { requestId: "interception-job-1.0" })],
    ["Network.setRequestInterception", { patterns: [] }],
    ["Fetch.fulfillRequest", { requestId: "interception-job-1.0", responseCode: 200 }],
    ["Target.createBrowserContext", { proxyServer: site?.url ?? "direct://" }],
    ["Target.createBrowserContext", { proxyBypassList: "*" }],
    ["Target.createBrowserContext", { originsWithUniversalNetworkAccess: ["http://a.localhost"] }],
    ["Browser.grantPermissions", { permissions: ["videoCapture"] }],
    ["Browser.crash", {}],
    ["Tracing.start", { perfettoConfig: "" }],
    ["Later.domain", {}],
    ["PSP.readDownload", { guid: "../../secret.txt" }],
    ["PSP.writeUpload", { name: "../secret.txt", data: "" }],
    ["PSP.writeUpload", { path: secret, data: "" }],
  ] as [string, object][])("%s %j is refused", async (method, params) => {
    await expect(client.send(method, params, page)).rejects.toThrow(/PSP refused this/);
  });

  test("escapes and repeated keys mean to the browser what they meant to the gateway", async () => {
    const { exchange, socket } = await rawSocket(gateway.cdpUrl);
    const url = JSON.stringify(secretUrl);
    const escaped = `{"id":1,"method":"Target.cre\\u0061teTarget","params":{"\\u0075rl":${url.replace("f", "\\u0066")}}}`;
    expect((await exchange(escaped)).error.message).toMatch(/refused/);
    const { result } = await exchange(
      `{"id":2,"method":"Target.createTarget","params":{"url":${url},"url":"about:blank"}}`,
    );
    expect((await person.send("Target.getTargetInfo", result)).targetInfo.url).toBe("about:blank");
    await person.send("Target.closeTarget", result);
    for (const text of ["", "null", "[]", '{"id":"3","method":"A.b"}', '{"id":4,"method":"A.b","params":[]}'])
      expect((await exchange(text)).error.code).toBe(-32600);
    socket.close();
  });

  test("no command with a path or an address has gone unreviewed", () => {
    const { domains } = createRequire(import.meta.url)("devtools-protocol/json/browser_protocol.json");
    const found = domains.flatMap(({ domain, commands = [] }: any) =>
      commands
        .filter(({ parameters = [] }: any) =>
          parameters.some(({ name }: any) => /(url|path|file|dir)s?$/i.test(name)),
        )
        .map(({ name }: any) => `${domain}.${name}`),
    );
    const policed = `Browser.setDownloadBehavior Cast.enable DOM.setFileInputFiles Extensions.loadUnpacked
      Fetch.continueRequest Network.loadNetworkResource PWA.install PWA.launch PWA.launchFilesInApp
      Page.addCompilationCache Page.handleFileChooser Page.navigate Page.setDownloadBehavior Target.createTarget`;
    // These only name something that the browser already holds.
    const harmless = `CacheStorage.requestCachedResponse DOM.pushNodeByPathToFrontend Network.deleteCookies
      DOMDebugger.removeXHRBreakpoint DOMDebugger.setXHRBreakpoint Network.getCookies Network.setBlockedURLs
      Network.setCookie Page.deleteCookie Page.getResourceContent Page.searchInResource
      ServiceWorker.skipWaiting ServiceWorker.startWorker ServiceWorker.unregister ServiceWorker.updateRegistration`;
    expect(found.sort()).toEqual(`${policed} ${harmless}`.split(/\s+/).sort());
  });

  test("a tab that shows one of the browser's own pages is taken from the client", async () => {
    const { targetId, sessionId } = await openTab(site.url);
    const own = await person.send("Target.attachToTarget", { targetId, flatten: true });
    await person.send("Page.navigate", { url: "chrome://version" }, own.sessionId);
    const { exchange, socket } = await rawSocket(gateway.cdpUrl);
    await waitFor("the tab to be hidden", async () => {
      const { result } = await exchange('{"id":1,"method":"Target.getTargets"}');
      return !JSON.stringify(result).includes(targetId);
    });
    await waitFor("the session to end", () =>
      evaluate("1", sessionId).then(
        () => false,
        () => true,
      ),
    );
    await expect(client.send("Target.attachToTarget", { targetId, flatten: true })).rejects.toThrow(
      /refused/,
    );
    // However the load begins, neither a file nor the browser's own port arrives.
    for (const url of [secretUrl, `${browser.httpUrl}/json/version`])
      expect((await person.send("Page.navigate", { url }, own.sessionId)).errorText).toMatch(/ACCESS_DENIED/);
    await person.send("Target.closeTarget", { targetId });
    socket.close();
  });

  test("a client may answer requests, but not make up a page at the browser's own port", async () => {
    const remote = await chromium.connectOverCDP(gateway.cdpUrl);
    const tab = await (await remote.newContext()).newPage();
    await tab.route("**", (route) =>
      route.fulfill({ contentType: "text/html", body: "<title>Made up</title>" }),
    );
    await tab.goto(site.url);
    expect(await tab.title()).toBe("Made up");
    await expect(tab.goto(browser.httpUrl)).rejects.toThrow(/ACCESS_DENIED/);
    await remote.close();
  });

  test("nor through a session whose messages are wrapped", async () => {
    const { socket, exchange } = await rawSocket(gateway.cdpUrl);
    const ask = async (method: string, params: object) =>
      (await exchange(JSON.stringify({ id: 1, method, params }))).result;
    const { targetId } = await ask("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await ask("Target.attachToTarget", { targetId });
    let heard = "";
    socket.on("message", (data) => {
      heard += data;
    });
    const tell = (method: string, params: object) =>
      ask("Target.sendMessageToTarget", { ...nested(method, params), sessionId });
    await tell("Fetch.enable", {});
    await waitFor("interception to begin", () => heard.includes("receivedMessageFromTarget"));
    await tell("Page.navigate", { url: browser.httpUrl });
    await waitFor("the load to fail", () => heard.includes("ACCESS_DENIED"));
    expect(heard).not.toContain("requestPaused");
    await ask("Target.closeTarget", { targetId });
    socket.close();
  });

  test("a client's keys reach the page, and not the browser's shortcuts", async () => {
    const { targetId, sessionId } = await openTab(site.url);
    const key = { type: "rawKeyDown", modifiers: 2, windowsVirtualKeyCode: 87, nativeVirtualKeyCode: 87 };
    await evaluate("onkeydown = (event) => { window.pressed = event.keyCode }", sessionId);
    // Ctrl+W would close the tab.
    await waitFor("the key", async () => {
      await client.send("Input.dispatchKeyEvent", key, sessionId);
      return evaluate("window.pressed === 87", sessionId);
    });
    await client.send("Page.navigate", { url: `${site.url}?again` }, sessionId);
    await waitFor(
      "the tab to go on",
      async () => (await evaluate("location.search", sessionId)) === "?again",
    );
    await client.send("Target.closeTarget", { targetId });
  });

  test("Playwright's files cross as bytes, and PSP can capture through it", async () => {
    const remote = await chromium.connectOverCDP(`http://127.0.0.1:${gateway.port}?token=${TOKEN}`);
    const tab = await (await remote.newContext()).newPage();
    await tab.goto(site.url);
    await tab.setInputFiles("input", secret);
    expect(String((await waitFor("the upload", () => site.uploads.pop())).body)).toBe("the host's own");

    const [download] = await Promise.all([tab.waitForEvent("download"), tab.click("a")]);
    const path = await download.path();
    expect(existsSync(path)).toBe(false);
    const first = await client.send("PSP.readDownload", { guid: basename(path) });
    const start = Buffer.from(first.data, "base64");
    const last = await client.send("PSP.readDownload", { guid: basename(path), offset: start.length });
    expect([first.eof, last.eof]).toEqual([false, true]);
    expect(Buffer.concat([start, Buffer.from(last.data, "base64")]).equals(BYTES)).toBe(true);

    await tab.evaluate("localStorage.kept = 'yes'");
    expect(JSON.stringify((await capture(tab.context())).origins)).toContain("kept");
    await remote.close();
  });

  test("a download never lands in a folder of the client's choosing, or in the person's", async () => {
    const [own] = readdirSync(dir.path).filter((name) => name.startsWith("psp-files-"));
    const count = () => readdirSync(dir.file(own, "downloads")).filter((name) => !name.includes(".")).length;
    const download = async () => {
      const before = count();
      await evaluate("document.querySelector('a').click()", page);
      await waitFor("the download", () => count() > before);
    };
    const { sessionId } = await client.send("Target.attachToBrowserTarget");
    await client.send(
      "Browser.setDownloadBehavior",
      { behavior: "allow", downloadPath: dir.file("chosen") },
      sessionId,
    );
    await download();
    await client.send("Target.detachFromTarget", { sessionId });
    await download();
    expect(readdirSync(dir.path).sort()).toEqual([own, "secret.txt"]);
  });
});
