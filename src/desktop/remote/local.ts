import { tmpdir } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import type { AppContext } from "../../app/context.js";
import { PspError } from "../../base/errors.js";
import { HIDE_AUTOMATION } from "../../browsers/launch-chromium.js";
import { lendBrowser } from "../../driver/cdp/running-browser.js";
import { usualUserAgent } from "../../login/remote.js";
import { launchFor } from "../../providers/local.js";
import type { Provider } from "./remote.js";
import { stageDownloads } from "./staging.js";

/** A dying browser hangs up a moment before its process ends. */
const EXIT_MS = 500;

/** A headless browser on this machine, which does not tell sites that a robot is typing. */
export function localProvider(app: AppContext): Provider {
  let userAgent: string | undefined;
  return async ({ setup, signal }) => {
    userAgent ??= await usualUserAgent(signal, app);
    const args = [HIDE_AUTOMATION, `--user-agent=${userAgent}`];
    const browser = await launchFor(setup, { headless: true, args, signal }, app);
    const staging = stageDownloads(browser.browser.sharedDir ?? tmpdir());
    const ended = browser.exited.then(
      () => new PspError("browser_disconnected", "The browser closed or crashed.", "Start a new one."),
    );
    return {
      ...staging,
      connect: async () => lendBrowser(browser),
      whyEnded: () => Promise.race([ended, delay(EXIT_MS, undefined)]),
      close: () => browser.close().finally(staging[Symbol.dispose]),
    };
  };
}
