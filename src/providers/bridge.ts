import type { PspError } from "../base/errors.js";
import { browserOver, type RunningBrowser } from "../driver/cdp/running-browser.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import { BrowserUnreachable, CONNECT_TIMEOUT_MS, openSocket } from "../driver/socket.js";
import { type BridgeSettings, bridgeUnavailable, SET_UP_BRIDGE } from "./bridge-settings.js";

/** An everyday browser asks its owner about each connection. */
export const CONSENT_MS = 120_000;

export const KEEPS_IDENTITY = "The bridge's browser keeps its own user agent and time zone.";

/** The answer to `PSP.describeBridge`. */
export interface BridgeFacts {
  dailyChrome: boolean;
}

export interface BridgeLink {
  /** Closing it hangs up, and leaves the host's browser running. */
  browser: RunningBrowser;
  /** For PSP's own commands to the bridge. */
  connection: BrowserSession;
}

/** Connects, and makes sure that it is a bridge. Throws `host_browser_bridge_unavailable` or `cancelled`. */
export async function connectBridge(
  { url, token, dailyChrome }: BridgeSettings,
  { signal, warn }: { signal?: AbortSignal; warn(message: string): void },
): Promise<BridgeLink> {
  if (dailyChrome)
    warn(
      "PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME is set: this job may drive the host's everyday browser, with every login in it.",
    );
  const headers = { "x-pdpp-bridge-token": token };
  const timeoutMs = dailyChrome ? CONSENT_MS : CONNECT_TIMEOUT_MS;
  const socket = await openSocket(url, { headers, signal, timeoutMs }).catch((error: unknown) => {
    throw error instanceof BrowserUnreachable ? explain(url, error) : error;
  });
  const browser = browserOver(socket);
  const notABridge = (cause: unknown): never => {
    throw bridgeUnavailable(`What answered at ${url.host} is not PSP's bridge.`, SET_UP_BRIDGE, cause);
  };
  try {
    const connection = await browser.connect().catch(notABridge);
    const facts: BridgeFacts = await connection
      .send("PSP.describeBridge" as never, undefined, CONNECT_TIMEOUT_MS)
      .catch(notABridge);
    if (facts.dailyChrome && !dailyChrome)
      throw bridgeUnavailable(
        `The bridge at ${url.host} serves the host's everyday browser, which this job has not been allowed to use.`,
        "Start the bridge with --profile NAME. Or, to let the job use every login in that browser, set:\n  PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME=1",
      );
    return { browser, connection };
  } catch (error) {
    await browser.close();
    throw error;
  }
}

function explain({ host, hostname }: URL, cause: BrowserUnreachable): PspError {
  const { reason, status, unknownHost } = cause.failure;
  const failure = (message: string, fix: string): PspError => bridgeUnavailable(message, fix, cause);
  if (status === 401)
    return failure(
      `The bridge at ${host} refused the token.`,
      "Copy this variable again from what `psp bridge` printed on the host:\n  PSP_HOST_BROWSER_BRIDGE_TOKEN=...",
    );
  if (status === 403)
    return failure(
      `The bridge at ${host} does not go by that name.`,
      `On the host, start it again with:\n  psp bridge --profile work --allow-host ${hostname}`,
    );
  if (unknownHost)
    return failure(
      `The bridge's host, ${hostname}, is not known here.`,
      'On Linux, add this to the service in the Compose file:\n  extra_hosts: ["host.docker.internal:host-gateway"]',
    );
  return failure(
    `No bridge answered at ${host}: ${reason}.`,
    `See that the bridge is running on the host. On Linux a container cannot reach the host's loopback, so start it with:
  psp bridge --profile work --bind-host docker
and let any firewall pass the containers' network to that port.`,
  );
}
