import { badUsage } from "../base/errors.js";
import { connectCdp } from "../driver/cdp/connect.js";
import type { Driver } from "../driver/driver.js";
import { discoverEndpoint, parseBrowserUrl } from "../driver/endpoint.js";
import { answerTo } from "../driver/rpc.js";
import { overCdp } from "./shared/over-cdp.js";
import { alreadyClosed, hasMethods } from "./shared/shape.js";
import { asFramework } from "./shared/wrap.js";

// Stagehand 4. Its page ids are CDP's target ids.

interface Client {
  closed?: boolean;
  browserWebSocketDebuggerUrl?: string;
}

interface Page {
  rpcClient: Client;
  pageId: string;
}

interface Context {
  rpcClient: Client;
  activePage(): Promise<Page | undefined>;
}

interface Browser {
  provider: string;
  closed: boolean;
  cdpUrl?: string;
  /** Throws until `Stagehand.create` has attached the browser. */
  readonly context: Context;
}

type Handle = { browser: Browser } | Browser | Context | Page;

const isInstance = (target: unknown): target is { browser: Browser } =>
  hasMethods(target, "act", "observe", "extract") && isBrowser(Object(target).browser);
const isBrowser = (target: unknown): target is Browser =>
  hasMethods(target, "close", "disconnect") && typeof Object(target).provider === "string";

export function isStagehand(target: unknown): target is Handle {
  const inner = hasMethods(target, "activePage") || typeof Object(target).pageId === "string";
  return isInstance(target) || isBrowser(target) || (inner && "rpcClient" in Object(target));
}

export async function stagehandDriver(target: Handle): Promise<Driver> {
  const browser = isInstance(target) ? target.browser : isBrowser(target) ? target : undefined;
  const inner = browser ? attachedContext(browser) : (target as Context | Page);
  if (browser?.closed || inner?.rpcClient.closed) throw alreadyClosed("Stagehand browser");
  const address = inner?.rpcClient.browserWebSocketDebuggerUrl ?? browser?.cdpUrl;
  if (!address) {
    const fix = "Pass the result of `await Stagehand.create({ browser })`.";
    throw badUsage("This Stagehand object does not say where its browser is.", fix);
  }
  const page =
    inner && "activePage" in inner
      ? await answerTo("Stagehand's request for its page", inner.activePage())
      : inner;
  const session = await connectCdp(await discoverEndpoint(parseBrowserUrl(address), {}));
  const driver = await overCdp(session, { tabId: page?.pageId });
  // A Browserbase browser's user agent and time zone are part of how it passes for a person's.
  if (browser?.provider === "browserbase" || /\.browserbase\.com$/.test(parseBrowserUrl(address).hostname))
    driver.applyContext = async () => ({ reach: "context", applied: [] });
  return asFramework(driver, { owner: inner?.rpcClient ?? target, name: "stagehand" });
}

function attachedContext(browser: Browser): Context | undefined {
  try {
    return browser.context;
  } catch {
    // Not attached yet: its address is enough.
    return undefined;
  }
}
