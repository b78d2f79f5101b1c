import { badUsage, hasCode, PspError } from "../base/errors.js";
import type { BidiConnection } from "../driver/bidi/connection.js";
import { connectCdp } from "../driver/cdp/connect.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import { listenParsed } from "../driver/channel.js";
import type { Driver } from "../driver/driver.js";
import { discoverEndpoint, parseBrowserUrl } from "../driver/endpoint.js";
import { answerTo, disconnected, RpcChannel } from "../driver/rpc.js";
import { openSocket } from "../driver/socket.js";
import { aboutFirefox, overBidi } from "./shared/over-bidi.js";
import { overCdp } from "./shared/over-cdp.js";
import { alreadyClosed, hasMethods } from "./shared/shape.js";
import { asFramework } from "./shared/wrap.js";

interface Capabilities {
  get(name: string): unknown;
}

interface WebDriver {
  getCapabilities(): Promise<Capabilities>;
  getWindowHandle(): Promise<string>;
  getAllWindowHandles(): Promise<string[]>;
}

export function isSelenium(target: unknown): target is WebDriver {
  return hasMethods(target, "getCapabilities", "getWindowHandle", "getAllWindowHandles");
}

/** Classic WebDriver reaches only the current page's site, so PSP connects beside it, over CDP or BiDi. */
export async function seleniumDriver(webDriver: WebDriver): Promise<Driver> {
  const asking = Promise.all([webDriver.getCapabilities(), currentTab(webDriver)]);
  const [capabilities, tabId] = await answerTo("Selenium's request for its window", asking).catch(
    (error: unknown) => {
      throw error instanceof PspError ? error : alreadyClosed("Selenium session");
    },
  );
  const bidiUrl = capabilities.get("webSocketUrl");
  const driver =
    capabilities.get("browserName") === "firefox" && typeof bidiUrl === "string"
      ? await overBidi(await joinBidi(bidiUrl, capabilities), { tabId })
      : await overCdp(await findCdp(capabilities, tabId), { tabId });
  return asFramework(driver, { owner: webDriver, name: "selenium" });
}

/** A window handle is the tab's id in both protocols. Older chromedrivers put a prefix before it. */
async function currentTab(webDriver: WebDriver): Promise<string> {
  // After `driver.close()` there is no current window, though the session goes on.
  const handle = await webDriver
    .getWindowHandle()
    .catch(async () => (await webDriver.getAllWindowHandles())[0]);
  if (!handle) throw alreadyClosed("Selenium session");
  return handle.replace(/^CDwindow-/, "");
}

async function findCdp(capabilities: Capabilities, tabId: string): Promise<BrowserSession> {
  const vendors = ["goog:chromeOptions", "ms:edgeOptions"].map(
    (name) => (capabilities.get(name) as { debuggerAddress?: unknown } | undefined)?.debuggerAddress,
  );
  const [address] = [capabilities.get("se:cdp"), ...vendors].filter((item) => typeof item === "string");
  if (!address) {
    throw badUsage(
      "This Selenium session offers neither a CDP address nor BiDi with Firefox.",
      "For Firefox, call options.enableBidi() before building the driver. For Chrome or Edge, leave out --remote-debugging-pipe. Otherwise move the cookies with seleniumToPSP and pspToSelenium.",
    );
  }
  const url = parseBrowserUrl(address);
  const elsewhere = new PspError(
    "browser_unreachable",
    `The browser of this Selenium session does not answer at its debugging address, ${url.host}.`,
    "If the driver runs on another machine, reach it through Selenium Grid, which forwards CDP as se:cdp.",
  );
  const browser = await discoverEndpoint(url, {})
    .then(connectCdp)
    .catch((error: unknown) => {
      throw hasCode(error, "browser_unreachable") ? elsewhere : error;
    });
  // A remote driver's "localhost" could be quite another browser on this machine.
  await browser.send("Target.getTargetInfo", { targetId: tabId }).catch(async (error: unknown) => {
    await browser.close();
    throw hasCode(error, "browser_error") ? elsewhere : error;
  });
  return browser;
}

/** A second socket to Selenium's session, which outlives it. */
async function joinBidi(address: string, capabilities: Capabilities): Promise<BidiConnection> {
  const socket = await openSocket(parseBrowserUrl(address), {});
  const channel = new RpcChannel((message) => socket.send(message));
  listenParsed(socket, (message) => channel.receive(message));
  return {
    ...aboutFirefox((name) => capabilities.get(name), address),
    send: (method, params, timeoutMs) => channel.send(method, params, timeoutMs) as never,
    on: (event, listener) => channel.on(event, listener),
    closed: socket.closed.then(() => channel.fail(disconnected())),
    close: socket.close,
  };
}
