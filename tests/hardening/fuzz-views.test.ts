// What a page can send to the live view and to the desktop, against a real browser.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import { desktopCommandSchema } from "../../src/contract/desktop.js";
import { remoteEventSchema, remoteRequestSchema } from "../../src/contract/live-view.js";
import { problemOf } from "../../src/desktop/window-state.js";
import { connectCdp } from "../../src/driver/cdp/connect.js";
import { SharedBrowser } from "../../src/viewer/share.js";
import { trackTabs } from "../../src/viewer/tabs.js";
import { eventually, openChannel, startDesktop } from "../desktop/support.js";
import { startBrowser } from "../support/browser.js";
import { fuzzing, shapedLike } from "../support/fuzz.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { page, startSite } from "../support/site.js";
import { tempDir } from "../support/temp.js";

useLightBrowsers();

const A_TAB = "(a tab's id)";
const TEXTS = ["", A_TAB, A_TAB, "a", "Copy", "\0", "\ud800", "__proto__", "javascript:1", "x ".repeat(100)];
const NOT_MESSAGES = ["", "{", "null", "[]", '{"type":"__proto__"}', "[".repeat(1e5), Buffer.from([255, 0])];
const OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.localhost";

/** Sends each in turn, with a pause that lets the browser act on some before the next arrive. */
async function play(socket: WebSocket, messages: fc.Arbitrary<unknown>, tabId: () => string | undefined) {
  for (const frame of NOT_MESSAGES) socket.send(frame);
  for (const message of fc.sample(messages, fuzzing(300))) {
    socket.send(JSON.stringify(message).replaceAll(A_TAB, tabId() ?? ""));
    await delay(10);
  }
}

test("whatever a viewer sends is done, dropped or refused with a reason, and the view goes on", async () => {
  await using site = await startSite({ hosts: [] }, () => page("Still here"));
  await using browser = await startBrowser({ args: [OFFLINE] });
  const tabs = await trackTabs(await connectCdp(new URL(browser.wsUrl)), { searchUrl: "about:blank#%s" });
  const shared = new SharedBrowser(tabs);
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(
    server.on("connection", (near) => shared.admit(near)),
    "listening",
  );
  const socket = new WebSocket(`ws://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const send = (message: object) => socket.send(JSON.stringify(message));
  const [events, size] = [[] as unknown[], { type: "size", width: 200, height: 100, ratio: 1 }];
  let frames = 0;
  socket.on("message", (data, isFrame) => {
    if (!isFrame) return void events.push(JSON.parse(String(data)));
    frames++;
    send({ type: "painted" });
  });
  await once(socket, "open");
  send(size);

  // The largest view is allowed, and only slow.
  const messages = shapedLike(remoteRequestSchema, TEXTS).filter(
    ({ width, height }) => !(width * height > 1e6),
  );
  await play(socket, messages, () => tabs.list().activeId);

  const url = `${site.origin("app.localhost")}/`;
  send({ type: "tab", command: { action: "open", address: url } });
  await eventually(() => tabs.active()?.state).toMatchObject({ url, title: "Still here" });
  frames = 0;
  send({ ...size, width: 300, fresh: true });
  await eventually(() => frames).toBeGreaterThan(0);
  const notices = events
    .map((event) => remoteEventSchema.parse(event))
    .filter(({ type }) => type === "notice");
  expect(notices.length).toBeGreaterThan(0);
  expect(notices).not.toContainEqual({ type: "notice", message: "The browser could not do that." });
  socket.close();
  server.close();
});

test("whatever the desktop's page sends is done, dropped or refused with a reason, and the window goes on", async () => {
  using home = tempDir();
  await using site = await startSite({ hosts: [] }, () => page("Still here"));
  await using browser = await startBrowser({ args: [OFFLINE] });
  await using desktop = await startDesktop(home.path, ["--no-window", "--browser-url", browser.wsUrl]);
  const { socket, state, heard, send } = await openChannel(desktop.url);
  await eventually(() => state.connection.status).toBe("connected");

  // These end the window or its browser, which would leave the rest with nothing to act on.
  const ending = ["window", "newWindow", "openSession", "restart"];
  const messages = shapedLike(desktopCommandSchema, TEXTS).filter(({ type }) => !ending.includes(type));
  await play(socket, messages, () => state.tabs.at(-1)?.id);

  send({ type: "newTab", url: site.origin("app.localhost") });
  await eventually(() => state.tabs.map(({ title }) => title)).toContain("Still here");
  const notices = heard
    .flatMap((text) => JSON.parse(text).state?.notices ?? [])
    .map(({ message }) => message);
  expect(notices).toContain("That kind of address cannot be opened here.");
  expect(notices).not.toContain(problemOf(new Error()).message);
  expect(desktop.child.exitCode).toBeNull();
});
