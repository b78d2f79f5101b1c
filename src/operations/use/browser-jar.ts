import { type QuietTabs, watchToQuiet } from "../../driver/cdp/quiet-tabs.js";
import { openGateway } from "../../gateway/gateway.js";
import { type JarOptions, type LiveJar, openJar } from "../live/jar.js";
import type { Host } from "../options.js";
import type { Jar, JarKind } from "./jar.js";
import type { Endpoint } from "./options.js";

export interface Guest extends Endpoint {
  /** Cuts the program off, and closes its tabs once their requests have been answered. */
  leave(): Promise<void>;
}

export interface BrowserJar extends Jar, Pick<LiveJar, "browser" | "windowsClosed"> {
  readonly traffic: QuietTabs;
  /** Lets one more program in, with tabs of its own. */
  admit(): Promise<Guest>;
}

export function browserJars(options: JarOptions, host: Host): JarKind<BrowserJar> {
  return {
    live: true,
    async open(stored) {
      const live = await openJar(stored, options, host);
      try {
        return withGuests(live, await watchToQuiet(live.browser.wsUrl));
      } catch (error) {
        await live.close();
        throw error;
      }
    },
  };
}

function withGuests(live: LiveJar, traffic: QuietTabs): BrowserJar {
  // Reopened tabs hold the session's sessionStorage, so every program may use them.
  const common = live.report.moved.tabs > 0 ? traffic.tabs() : [];
  const gateways = new Set<{ close(): Promise<void> }>();
  const closeGateways = (): Promise<unknown> => Promise.all([...gateways].map((gateway) => gateway.close()));
  return {
    ...live,
    traffic,
    // The browser began empty, so only the origins that were restored or loaded can hold anything.
    read: () => live.read({ quiet: true }),
    async settle() {
      await closeGateways();
      await traffic.settle(traffic.tabs());
    },
    async admit() {
      const gateway = await openGateway(live.browser.wsUrl, common);
      gateways.add(gateway);
      return {
        cdpUrl: gateway.wsUrl,
        debuggerAddress: gateway.address,
        async leave() {
          gateways.delete(gateway);
          await gateway.close();
          await traffic.settle(gateway.ownTabs());
          await traffic.closeTabs(gateway.ownTabs());
        },
      };
    },
    async close() {
      await closeGateways();
      await live.close();
    },
  };
}
