import type { BrowsingContext } from "webdriver-bidi-protocol";
import type { BidiConnection } from "../../driver/bidi/connection.js";
import { bidiDriver } from "../../driver/bidi/driver.js";
import { serveStubs } from "../../driver/bidi/stubs.js";
import { leaveStub } from "../../driver/bidi/tabs.js";
import { ignoreGone } from "../../driver/cdp/session.js";
import type { Driver, NewTab } from "../../driver/driver.js";
import { isLoopback } from "../../session/site.js";
import { withPartitioning } from "./partitioning.js";
import { isBlank } from "./shape.js";
import { firstTabIn } from "./wrap.js";

/** What a connection says of its browser, from the session's capabilities and address. */
export function aboutFirefox(
  capability: (name: string) => unknown,
  address: string,
): Pick<BidiConnection, "browserVersion" | "profileFolder"> {
  const folder = capability("moz:profile");
  const local = URL.canParse(address) && isLoopback(new URL(address).hostname);
  return {
    browserVersion: String(capability("browserVersion") ?? "unknown"),
    profileFolder: local && typeof folder === "string" ? folder : undefined,
  };
}

/** A driver on a framework's Firefox. It owns `connection`, whose closing must leave the session running. */
export async function overBidi(
  connection: BidiConnection,
  { userContext, tabId }: { userContext?: string; tabId?: string },
): Promise<Driver> {
  const { driver, isPartitioned } = withPartitioning(await bidiDriver(connection, userContext));
  return tabId === undefined
    ? driver
    : firstTabIn(driver, () => useBlankTab(connection, tabId, isPartitioned));
}

async function useBlankTab(
  connection: BidiConnection,
  context: string,
  isPartitioned: () => Promise<boolean | undefined>,
): Promise<NewTab | undefined> {
  const { contexts } = await connection.send("browsingContext.getTree", { root: context, maxDepth: 0 });
  if (!contexts.every(({ url }) => isBlank(url))) return undefined;
  const stubs = await serveStubs(connection, context);
  return {
    visit: async (key) =>
      key.topLevelSite === undefined || (await isPartitioned()) ? stubs.visit(key) : undefined,
    async handOver(url) {
      await stubs.visit({ origin: new URL(url).origin });
      await stubs.stop();
      return leaveStub(connection, context, url);
    },
    async close() {
      const wait = "complete" as BrowsingContext.ReadinessState;
      await connection
        .send("browsingContext.navigate", { context, url: "about:blank", wait })
        .catch(ignoreGone);
      await stubs.stop().catch(ignoreGone);
    },
  };
}
