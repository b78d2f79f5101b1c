import { expect, test } from "vitest";
import { connectCdp } from "../../src/driver/cdp/connect.js";
import { startRelay } from "../../src/viewer/relay.js";
import { trackTabs } from "../../src/viewer/tabs.js";
import { startBrowser } from "../support/browser.js";
import { startViewSite } from "./site.js";
import { eventually } from "./support.js";

test("a tab that is sent elsewhere as it opens is named and shown, and closes as it reloads", async () => {
  await using site = await startViewSite();
  await using browser = await startBrowser();
  const tabs = await trackTabs(await connectCdp(new URL(browser.wsUrl)));
  let frames = 0;
  let toRelay = (_: unknown) => {};
  const relay = startRelay(tabs, {
    send(message) {
      if (!(message instanceof Uint8Array)) return;
      frames++;
      setImmediate(toRelay, { type: "painted" });
    },
    listen(listener) {
      toRelay = listener;
      return () => {};
    },
  });
  toRelay({ type: "size", width: 200, height: 100, ratio: 1 });

  for (const opener of ["viewer", "program", "viewer"]) {
    const url = site.add("<script>setInterval(() => document.body.append('x'), 20)</script><p>", opener);
    if (opener === "program") await browser.person.open(url);
    else await tabs.run({ action: "open" }).then(() => tabs.run({ action: "navigate", address: url }));
    await eventually(() => tabs.active()?.state).toMatchObject({ url, title: new URL(url).pathname });
    frames = 0;
    await eventually(() => frames).toBeGreaterThan(2);
    await tabs.run({ action: "reload" });
    await tabs.run({ action: "close" });
    await eventually(() => tabs.list().tabs).toHaveLength(1);
  }
  await relay.close();
  expect(await browser.person.tabs()).toHaveLength(1);
});
