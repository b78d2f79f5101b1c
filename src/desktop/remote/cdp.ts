import { tmpdir } from "node:os";
import { PspError } from "../../base/errors.js";
import { connectCdp } from "../../driver/cdp/connect.js";
import { shareConnection } from "../../providers/shared-connection.js";
import { type Line, type Provider, refuseProxy } from "./remote.js";
import { stageDownloads } from "./staging.js";

/** Whatever browser answers at an address. A pool gives each connection another, and PSP closes none. */
export function cdpProvider(address: string): Provider {
  const shown = new Set<string | undefined>();
  return async ({ setup, signal }) => {
    refuseProxy(setup);
    let first: Line | undefined = await shareConnection(address, { signal });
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
        const line = first ?? (await shareConnection(address, { signal }));
        first = undefined;
        if ((await identityOf(line)) === identity) return line;
        await line.close();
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

/** The id of a browser's default context is new at each start. A line that cannot tell it is closed. */
async function identityOf(line: Line): Promise<string | undefined> {
  try {
    const browser = await connectCdp(new URL(line.wsUrl));
    const { browserContextIds, defaultBrowserContextId } = await browser.send("Target.getBrowserContexts");
    const { targetInfos } = await browser.send("Target.getTargets");
    await browser.close();
    const contexts = targetInfos.flatMap(({ browserContextId }) => browserContextId ?? []);
    return defaultBrowserContextId ?? contexts.find((id) => !browserContextIds.includes(id));
  } catch (error) {
    await line.close();
    throw error;
  }
}
