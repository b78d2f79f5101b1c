import { hasCode, messageOf, type PspError } from "../base/errors.js";
import { connectCdp } from "../driver/cdp/connect.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import { CONNECT_TIMEOUT_MS } from "../driver/socket.js";
import { type BridgeSettings, bridgeUnavailable, SET_UP_BRIDGE } from "./bridge-settings.js";

/** An everyday browser asks its owner about each connection. */
export const CONSENT_MS = 120_000;

export const KEEPS_IDENTITY = "The bridge's browser keeps its own user agent and time zone.";

/** The answer to `PSP.describeBridge`. */
export interface BridgeFacts {
  dailyChrome: boolean;
}

export interface BridgeLink {
  connection: BrowserSession;
  /** For further connections. */
  endpoint: { upstream: string; upstreamHeaders: Record<string, string>; connectTimeoutMs: number };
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
  const connection = await connectCdp(url, { headers, signal, timeoutMs }).catch((error: unknown) => {
    throw hasCode(error, "browser_unreachable") ? explain(url, error) : error;
  });
  try {
    const facts: BridgeFacts = await connection
      .send("PSP.describeBridge" as never, undefined, CONNECT_TIMEOUT_MS)
      .catch((cause: unknown) => {
        throw bridgeUnavailable(`What answered at ${url.host} is not PSP's bridge.`, SET_UP_BRIDGE, cause);
      });
    if (facts.dailyChrome && !dailyChrome)
      throw bridgeUnavailable(
        `The bridge at ${url.host} serves the host's everyday browser, which this job has not been allowed to use.`,
        "Start the bridge with --profile NAME. Or, to let the job use every login in that browser, set:\n  PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME=1",
      );
  } catch (error) {
    await connection.close();
    throw error;
  }
  return {
    connection,
    endpoint: { upstream: url.href, upstreamHeaders: headers, connectTimeoutMs: timeoutMs },
  };
}

function explain({ host, hostname }: URL, cause: unknown): PspError {
  const reason = messageOf(cause).split(`${host}: `)[1] ?? "";
  const failure = (message: string, fix: string): PspError => bridgeUnavailable(message, fix, cause);
  if (reason.includes("HTTP 401"))
    return failure(
      `The bridge at ${host} refused the token.`,
      "Copy this variable again from what `psp bridge` printed on the host:\n  PSP_HOST_BROWSER_BRIDGE_TOKEN=...",
    );
  if (reason.includes("HTTP 403"))
    return failure(
      `The bridge at ${host} does not go by that name.`,
      `On the host, start it again with:\n  psp bridge --profile work --allow-host ${hostname}`,
    );
  if (reason.includes("name is not known"))
    return failure(
      `The bridge's host, ${hostname}, is not known here.`,
      'On Linux, add this to the service in the Compose file:\n  extra_hosts: ["host.docker.internal:host-gateway"]',
    );
  return failure(
    `No bridge answered at ${host}: ${reason}`,
    `See that the bridge is running on the host. On Linux a container cannot reach the host's loopback, so start it with:
  psp bridge --profile work --bind-host docker
and let any firewall pass the containers' network to that port.`,
  );
}
