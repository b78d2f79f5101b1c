import { tmpdir } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import { PspError } from "../../base/errors.js";
import { launchFor } from "../../operations/live/browser.js";
import { usualUserAgent } from "../../operations/login/remote.js";
import type { Host } from "../../operations/options.js";
import type { Provider } from "./remote.js";
import { stageDownloads } from "./staging.js";

/** A dying browser hangs up a moment before its process ends. */
const EXIT_MS = 500;

/** A headless browser on this machine, which does not tell sites that a robot is typing. */
export function localProvider(host: Host): Provider {
  let userAgent: string | undefined;
  return async ({ setup, signal }) => {
    userAgent ??= await usualUserAgent(signal, host);
    const args = ["--disable-blink-features=AutomationControlled", `--user-agent=${userAgent}`];
    const browser = await launchFor(setup, { headless: true, args, signal }, host);
    const staging = stageDownloads(browser.browser.sharedDir ?? tmpdir());
    const ended = browser.exited.then(
      () => new PspError("browser_disconnected", "The browser closed or crashed.", "Start a new one."),
    );
    return {
      ...staging,
      connect: async () => ({ wsUrl: browser.wsUrl, close: async () => {} }),
      whyEnded: () => Promise.race([ended, delay(EXIT_MS, undefined)]),
      close: () => browser.close().finally(staging[Symbol.dispose]),
    };
  };
}
