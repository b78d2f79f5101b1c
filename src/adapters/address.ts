import { badUsage } from "../base/errors.js";
import { connectBidi } from "../driver/bidi/connect.js";
import { bidiDriver } from "../driver/bidi/driver.js";
import { connectCdp } from "../driver/cdp/connect.js";
import { cdpDriver } from "../driver/cdp/driver.js";
import type { Driver } from "../driver/driver.js";
import { discoverEndpoint, isBidiEndpoint, parseBrowserUrl } from "../driver/endpoint.js";
import type { ConnectOptions } from "../driver/socket.js";

export interface DriverOptions extends ConnectOptions {
  /** A browser context, or a Firefox container, other than the default one. */
  contextId?: string;
}

/** A driver for the browser at an `http:` debugging address or a `ws:` endpoint. */
export async function connectDriver(address: string, options: DriverOptions = {}): Promise<Driver> {
  const endpoint = await discoverEndpoint(parseBrowserUrl(address), options);
  const { contextId } = options;
  if (isBidiEndpoint(endpoint)) return bidiDriver(await connectBidi(endpoint, options), contextId);
  const browser = await connectCdp(endpoint, options);
  if (contextId !== undefined) {
    const { browserContextIds: ids } = await browser.send("Target.getBrowserContexts");
    if (!ids.includes(contextId)) {
      await browser.close();
      const fix =
        ids.length > 0
          ? `Use one of: ${ids.join(", ")}.`
          : "Leave it out: this browser has only its default context.";
      throw badUsage("The browser has no context with that id.", fix);
    }
  }
  return cdpDriver(browser, contextId);
}
