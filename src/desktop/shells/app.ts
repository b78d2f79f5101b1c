import { setTimeout as delay } from "node:timers/promises";
import { hasCode, PspError } from "../../base/errors.js";
import { type LaunchedBrowser, launchChromium } from "../../browsers/launch-chromium.js";
import { type BrowserSession, ignoreGone } from "../../driver/cdp/session.js";
import { closeOnFailure } from "../../system/cleanup.js";
import type { Settings } from "../../system/settings.js";
import type { Placement, Shell, WindowEvents } from "../shell.js";
import { OPENING_PATH } from "../ui-server.js";
import { systemFiles } from "./files.js";

const WINDOW_MS = 30_000;
/** CDP has no event for a window that moves. */
const PLACEMENT_MS = 500;

/** Each window is an app window of the installed Chromium, on a temporary profile. */
export function appShell(settings: Settings): Shell {
  return {
    kind: "app",
    ...systemFiles(settings),
    async openWindow(url, placement, events) {
      const browser = await launch(new URL(OPENING_PATH, url).href, placement, settings);
      await closeOnFailure(browser, async () => show(await browser.connect(), url, placement, events));
      return { close: browser.close };
    },
  };
}

function launch(page: string, placement: Placement, settings: Settings): Promise<LaunchedBrowser> {
  const { x, y, width, height, maximized } = placement;
  const args = [
    `--app=${page}`,
    `--window-size=${width},${height}`,
    ...(x === undefined ? [] : [`--window-position=${x},${y}`]),
    ...(maximized ? ["--start-maximized"] : []),
    // Keeps the browser's warnings about its own switches out of the window.
    "--test-type",
  ];
  const prefs = { credentials_enable_service: false };
  return launchChromium({ headless: false, args, prefs }, settings).catch((cause: unknown) => {
    if (!hasCode(cause, "no_display")) throw cause;
    const fix = "Add --no-window, and open the address that it prints in any browser.";
    throw new PspError("no_display", "There is no display for the desktop's window.", fix, { cause });
  });
}

/** The URL holds the token, so it goes over CDP and not on the command line. */
async function show(
  browser: BrowserSession,
  url: string,
  first: Placement,
  events: WindowEvents,
): Promise<void> {
  const targetId = await openingPage(browser);
  const page = await browser.attach(targetId);
  const { origin } = new URL(url);
  await browser.send("Browser.setPermission", {
    origin,
    permission: { name: "clipboard-read" },
    setting: "granted",
  });
  await page.send("Page.navigate", { url });
  await page.send("Page.resetNavigationHistory").catch(ignoreGone);

  let last = first;
  const look = async (): Promise<void> => {
    const { bounds } = await browser.send("Browser.getWindowForTarget", { targetId });
    const { left: x, top: y, width = last.width, height = last.height, windowState } = bounds;
    const now =
      windowState === "normal"
        ? { x, y, width, height, maximized: false }
        : { ...last, maximized: last.maximized || windowState === "maximized" };
    if (JSON.stringify(now) !== JSON.stringify(last)) events.placed(now, false);
    last = now;
  };
  const looking = setInterval(() => look().catch(ignoreGone), PLACEMENT_MS);
  const gone = (): void => {
    clearInterval(looking);
    void events.closing();
  };
  // On macOS the browser outlasts its last window.
  browser.on("Target.detachedFromTarget", gone);
  void browser.closed.then(gone);
}

async function openingPage(browser: BrowserSession): Promise<string> {
  for (const deadline = Date.now() + WINDOW_MS; Date.now() < deadline; await delay(20)) {
    const { targetInfos } = await browser.send("Target.getTargets");
    const page = targetInfos.find(({ type, url }) => type === "page" && url.endsWith(OPENING_PATH));
    if (page) return page.targetId;
  }
  throw new PspError("timeout", "The browser opened no window.", "Run `psp doctor`, or add --no-window.");
}
