import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { connectCdp } from "../../src/driver/cdp/connect.js";
import { startRelay } from "../../src/viewer/relay.js";
import { trackTabs } from "../../src/viewer/tabs.js";
import { startBrowser } from "../support/browser.js";
import { startViewSite } from "./site.js";
import { eventually } from "./support.js";

async function startView() {
  const site = await startViewSite();
  const browser = await startBrowser();
  const connection = await connectCdp(new URL(browser.wsUrl));
  const tabs = await trackTabs(connection);
  const seen = { frames: 0 };
  let toRelay = (_: unknown) => {};
  const relay = startRelay(tabs, {
    send(message) {
      if (!(message instanceof Uint8Array)) return;
      seen.frames++;
      setImmediate(toRelay, { type: "painted" });
    },
    listen(listener) {
      toRelay = listener;
      return () => {};
    },
  });
  const show = () => toRelay({ type: "size", width: 200, height: 100, ratio: 1 });
  async function close() {
    await browser.close();
    await site[Symbol.asyncDispose]();
  }
  return { site, browser, connection, tabs, relay, seen, show, [Symbol.asyncDispose]: close };
}

test("a tab that is sent elsewhere as it opens is named and shown, and closes as it reloads", async () => {
  await using view = await startView();
  const { site, browser, tabs, relay, seen } = view;
  view.show();

  for (const opener of ["viewer", "program", "viewer"]) {
    const url = site.add("<script>setInterval(() => document.body.append('x'), 20)</script><p>", opener);
    if (opener === "program") await browser.person.open(url);
    else await tabs.run({ action: "open" }).then(() => tabs.run({ action: "navigate", address: url }));
    await eventually(() => tabs.active()?.state).toMatchObject({ url, title: new URL(url).pathname });
    seen.frames = 0;
    await eventually(() => seen.frames).toBeGreaterThan(2);
    await tabs.run({ action: "reload" });
    await tabs.run({ action: "close" });
    await eventually(() => tabs.list().tabs).toHaveLength(1);
  }
  await relay.close();
  expect(await browser.person.tabs()).toHaveLength(1);
});

test.runIf(process.platform !== "win32")(
  "a tab that is sent elsewhere before its process has started does not crash",
  async () => {
    await using view = await startView();
    const { site, tabs, connection, seen } = view;
    view.show();
    await eventually(() => seen.frames).toBeGreaterThan(0);
    // A new tab takes the spare process, which is held still as a slow machine would hold it.
    const renderers = async () =>
      (await connection.send("SystemInfo.getProcessInfo")).processInfo.filter(
        ({ type }) => type === "renderer",
      );
    await eventually(async () => (await renderers()).length).toBeGreaterThan(1);
    const held = await renderers();
    const signal = (name: NodeJS.Signals) => {
      for (const { id } of held)
        try {
          process.kill(id, name);
        } catch {
          // The browser drops a spare process when it likes.
        }
    };
    const url = site.add("<p>");
    try {
      signal("SIGSTOP");
      await tabs.run({ action: "open" });
      await tabs.run({ action: "navigate", address: url });
      await delay(500);
    } finally {
      signal("SIGCONT");
    }
    await eventually(() => tabs.active()?.state).toMatchObject({ url, title: new URL(url).pathname });
  },
);
