import { setTimeout as delay } from "node:timers/promises";
import type { AppContext } from "../app/context.js";
import { hasCode, PspError } from "../base/errors.js";
import { type LaunchedBrowser, launchChromium } from "../browsers/launch-chromium.js";
import { cdpDriver } from "../driver/cdp/driver.js";
import { OwnPages } from "../driver/cdp/pages.js";
import type { RunningBrowser } from "../driver/cdp/running-browser.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import { POLL_MS } from "../driver/cdp/traffic.js";
import { type TabWatch, type WatchOptions, watchTabs } from "../driver/cdp/watch-tabs.js";
import type { Driver } from "../driver/driver.js";
import { disconnected } from "../driver/rpc.js";
import { forgetTabs } from "../providers/local.js";
import { isSessionCookie } from "../session/cookies.js";
import { uniqueKeys } from "../session/storage-key.js";
import { withDeadline } from "../system/deadline.js";
import { readDriver } from "../transfer/capture-session.js";

const FIRST_TAB_MS = 30_000;
const EXIT_MS = 20_000;

export type Reading = Awaited<ReturnType<typeof readDriver>>;

export type ReadOptions = Parameters<typeof readDriver>[1] & {
  /** Read only the origins that were loaded. The full search opens a background tab for a moment. */
  quiet?: boolean;
};

/** PSP's hold on a browser that it launched. It ends with the browser. */
export interface Attachment {
  readonly driver: Driver;
  readonly watch: TabWatch;
  /** For pages that no other tool sees. */
  readonly connection: BrowserSession;
  readonly pages: OwnPages;
  /** Captures, even after someone has quit the browser. Tabs are left to `watch`. */
  read(options: ReadOptions): Promise<Reading>;
  /** Resolves once the last tab has closed, or the browser has ended. */
  windowsClosed(): Promise<void>;
}

export async function attachTo(
  browser: LaunchedBrowser | RunningBrowser,
  app: AppContext,
  onTab?: WatchOptions["onTab"],
): Promise<Attachment> {
  const [driver, connection, watching] = await Promise.all([
    driverFor(browser),
    browser.connect(),
    browser.connect(),
  ]);
  const pages = new OwnPages(connection, undefined);
  const watch = await watchTabs(watching, { isOwn: (id) => pages.owns(id), onTab });
  let connected = true;
  void watching.closed.then(() => {
    connected = false;
  });
  for (const deadline = Date.now() + FIRST_TAB_MS; watch.tabs().length === 0; await delay(10)) {
    if (!connected) throw disconnected();
    if (Date.now() > deadline)
      throw new PspError("timeout", "The browser opened no window.", "Run `psp doctor`, and try again.");
  }

  const readFrom = (source: Driver, { quiet, alsoRead = [], ...options }: ReadOptions): Promise<Reading> => {
    const known = { keys: [], complete: true };
    const listStorageKeys = quiet ? async () => known : source.listStorageKeys;
    return readDriver(
      { ...source, listStorageKeys, listTabs: async () => [] },
      { ...options, alsoRead: uniqueKeys([...alsoRead, ...watch.keys()]) },
    );
  };

  return {
    driver,
    watch,
    connection,
    pages,
    async read(options) {
      try {
        await watch.flush();
        return await readFrom(driver, options);
      } catch (error) {
        // A server's browser is not its user's to quit, and must not start again without its guard.
        if (app.serving || !("userDataDir" in browser)) throw error;
        if (!hasCode(error, "browser_disconnected", "browser_error")) throw error;
        // A browser that is on its way out refuses work before it hangs up.
        const exit = await withDeadline(browser.exited, EXIT_MS, () => error as Error);
        // After a crash, the profile on disk may be older than what was last saved.
        if (exit.code !== 0) throw error;
        return reopened(browser, app, (again) => readFrom(again, options));
      }
    },
    async windowsClosed() {
      while (connected && watch.tabs().some(({ open }) => open)) await delay(POLL_MS);
    },
  };
}

export async function driverFor(browser: RunningBrowser): Promise<Driver> {
  return cdpDriver(await browser.connect(), undefined);
}

/** A browser that quit in good order has written its profile, which is read with no tab open. */
async function reopened(
  { browser, userDataDir }: LaunchedBrowser,
  { settings }: AppContext,
  read: (driver: Driver) => Promise<Reading>,
): Promise<Reading> {
  await forgetTabs(userDataDir);
  const again = await launchChromium(
    {
      executable: browser.executable,
      headless: true,
      userDataDir,
      passwordStore: "basic",
      args: ["--restore-last-session"],
      // There is no proxy now, so not even a connection may be opened ahead of a stub.
      prefs: { "net.network_prediction_options": 2 },
    },
    settings,
  );
  try {
    const reading = await read(await driverFor(again));
    // Where the browser has dropped its session cookies after all, that is not the site deleting them.
    reading.coverage.cookies = reading.state.cookies.some(isSessionCookie);
    return reading;
  } finally {
    await again.close();
  }
}
