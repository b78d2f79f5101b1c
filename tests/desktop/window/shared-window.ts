import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { startBrowser } from "../../support/browser.js";
import { tempDir } from "../../support/temp.js";
import { startOrchard } from "../site.js";
import { eventually, openUi, startCable, startDesktop, startLocalBrowser } from "../support.js";

async function start() {
  const home = tempDir();
  const [site, remote, local] = await Promise.all([startOrchard(), startBrowser(), startLocalBrowser()]);
  const cable = await startCable(remote.wsUrl);
  const desktop = await startDesktop(home.path, ["--no-window", "--browser-url", cable.url], {
    BROWSERBASE_DEFAULT_URL: site.page("Home"),
  });
  const ui = await openUi(local.context, desktop.url);
  return {
    ...{ home, site, remote, local, cable, desktop, ui },
    /** The paths of the remote browser's own tabs, sorted. */
    async remotePaths() {
      const urls = await Promise.all((await remote.person.tabs()).map((tab) => tab.url()));
      return urls.map((url) => url.replace(site.origin, "")).sort();
    },
    async openTabs(...names: string[]) {
      for (const name of names) {
        await ui.button("New tab").click();
        await ui.shows("New Tab");
        await ui.go(site.page(name), name);
      }
    },
  };
}

export type SharedWindow = Awaited<ReturnType<typeof start>>;

/** One window onto a second browser, for all the tests of a file. Each test finds it with one tab, "Start". */
export function shareWindow() {
  const shared = {} as SharedWindow;
  beforeAll(async () => void Object.assign(shared, await start()));
  beforeEach(async () => {
    const { ui, remote, site } = shared;
    const [first, ...others] = await remote.person.tabs();
    await Promise.all([first.goto(site.page("Start")), ...others.map((tab) => tab.close())]);
    await eventually(ui.titles).toEqual(["Start"]);
    await ui.arrivesAt("Start");
  });
  afterEach(async () => {
    expect(shared.ui.errors.splice(0)).toEqual([]);
    expect(await shared.ui.page.getByRole("alert").allInnerTexts()).toEqual([]);
  });
  afterAll(async () => {
    const { home, site, remote, local, cable, desktop } = shared;
    await desktop.close();
    await Promise.all([remote, local, cable, site].map((part) => part.close()));
    home[Symbol.dispose]();
  });
  return shared;
}
