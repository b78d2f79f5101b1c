import { expect, test } from "vitest";
import { connectCdp } from "../../src/driver/cdp/connect.js";
import { watchToQuiet } from "../../src/driver/cdp/quiet-tabs.js";
import { startBrowser, visit } from "../support/browser.js";
import { page, startSite } from "../support/site.js";
import { waitFor } from "../support/wait.js";

const RETRYING =
  "for (let n = 0; n < 8; n++) (async () => { for (;;) await fetch('/spend?' + n).catch(() => {}); })()";

test("a page that keeps trying gets no request out as its tab, or its browser, closes", async () => {
  await using site = await startSite({ hosts: [] }, ({ pathname }) =>
    page("App", pathname === "/" ? RETRYING : ""),
  );
  await using browser = await startBrowser();
  const traffic = await watchToQuiet(await connectCdp(new URL(browser.wsUrl)));
  const settled = async () => {
    const [others, heard] = [traffic.tabs(), site.requests.length];
    await browser.person.open(site.origin("app.localhost"));
    await waitFor("the page's requests", () => site.requests.length > heard + 8);
    const tabs = traffic.tabs().filter((tab) => !others.includes(tab));
    await traffic.settle(tabs);
    return { tabs, heard: site.requests.length };
  };

  const first = await settled();
  await traffic.closeTabs(first.tabs);
  await waitFor("the tab to go", () => !traffic.tabs().includes(first.tabs[0]));
  await visit(browser.person, `${site.origin("app.localhost")}/after`, async () => {});
  expect(site.requests.slice(first.heard).filter(({ url }) => url.includes("spend"))).toEqual([]);

  const { tabs, heard } = await settled();
  await traffic.freeze(tabs);
  await browser.close();
  expect(site.requests.slice(heard)).toEqual([]);
});
