import { tmpdir } from "node:os";
import { PspError } from "../../base/errors.js";
import { connectBrowser, type RunningBrowser } from "../../driver/cdp/running-browser.js";
import { type Provider, refuseProxy } from "./remote.js";
import { stageDownloads } from "./staging.js";

/** Whatever browser answers at an address. A pool gives each connection another, and PSP closes none. */
export function cdpProvider(address: string): Provider {
  const shown = new Set<string | undefined>();
  return async ({ setup, signal }) => {
    refuseProxy(setup);
    let first: RunningBrowser | undefined = await connectBrowser(address, { signal });
    const identity = await identityOf(first);
    if (shown.has(identity)) {
      await first.close();
      const message = "The browser that --browser-url names is already shown in another window.";
      throw new PspError("browser_busy", message, "Use that window, or the address of a browser pool.");
    }
    shown.add(identity);
    const staging = stageDownloads(tmpdir());
    let replaced: PspError | undefined;
    return {
      ...staging,
      async connect(signal) {
        const browser = first ?? (await connectBrowser(address, { signal }));
        first = undefined;
        if ((await identityOf(browser)) === identity) return browser;
        await browser.close();
        const message = "Another browser now answers at that address.";
        replaced = new PspError("browser_disconnected", message, "Start again in that one.");
        throw replaced;
      },
      whyEnded: async () => replaced,
      async close() {
        shown.delete(identity);
        staging[Symbol.dispose]();
        await first?.close();
      },
    };
  };
}

/** The id of a browser's default context is new at each start. A browser that cannot tell it is let go. */
async function identityOf(browser: RunningBrowser): Promise<string | undefined> {
  try {
    const session = await browser.connect();
    const { browserContextIds, defaultBrowserContextId } = await session.send("Target.getBrowserContexts");
    const { targetInfos } = await session.send("Target.getTargets");
    await session.close();
    const contexts = targetInfos.flatMap(({ browserContextId }) => browserContextId ?? []);
    return defaultBrowserContextId ?? contexts.find((id) => !browserContextIds.includes(id));
  } catch (error) {
    await browser.close();
    throw error;
  }
}
