import { existsSync } from "node:fs";
import { PspError } from "../base/errors.js";
import type { Environment, Settings } from "../system/settings.js";

export const DEFAULT_BRIDGE_PORT = 7670;

export interface BridgeSettings {
  /** A `ws:` or `wss:` URL, without the token. */
  url: URL;
  token: string;
  /** The job's owner has agreed to its driving an everyday browser. */
  dailyChrome: boolean;
}

/** A variable of the bridge, under either prefix. Compose passes one that is not set as empty. */
export function bridgeVariable(env: Environment, name: string): string | undefined {
  return env[`PSP_${name}`]?.trim() || env[`PDPP_${name}`]?.trim() || undefined;
}

export function isOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value ?? "");
}

export function bridgeUnavailable(message: string, fix: string, cause?: unknown): PspError {
  return new PspError("host_browser_bridge_unavailable", message, fix, { cause });
}

export const SET_UP_BRIDGE = `On the host, run this (on Linux, add --bind-host docker):
  psp bridge --profile work
Then give the container the two variables that it prints:
  PSP_HOST_BROWSER_BRIDGE_URL=ws://host.docker.internal:${DEFAULT_BRIDGE_PORT}
  PSP_HOST_BROWSER_BRIDGE_TOKEN=...`;

/** Nothing if no bridge is configured. Settings that are partial or malformed never fall back to a local browser. */
export function readBridgeSettings(env: Environment): BridgeSettings | undefined {
  const [address, given, daily] = ["URL", "TOKEN", "DAILY_CHROME"].map((name) =>
    bridgeVariable(env, `HOST_BROWSER_BRIDGE_${name}`),
  );
  const dailyChrome = isOn(daily);
  if (!address && !given && !dailyChrome) return undefined;
  const unusable = (name: string, problem: string): PspError =>
    bridgeUnavailable(
      `The host bridge is partly set up: PSP_HOST_BROWSER_BRIDGE_${name} ${problem}.`,
      SET_UP_BRIDGE,
    );
  if (!address) throw unusable("URL", "is not set");
  // The address is not quoted, since it may carry the token.
  if (!/^(ws|http)s?:\/\//.test(address) || !URL.canParse(address))
    throw unusable("URL", "is not a ws:// URL");
  const url = new URL(address.replace(/^http/, "ws"));
  const token = given ?? url.searchParams.get("token");
  if (!token) throw unusable("TOKEN", "is not set");
  if (!isTokenText(token)) throw unusable("TOKEN", "holds a character that no token has");
  url.searchParams.delete("token");
  url.hash = "";
  return { url, token, dailyChrome };
}

/** Whether it can travel in a header. */
export function isTokenText(text: string): boolean {
  return /^[!-~]+$/.test(text);
}

export function isInContainer({ env, platform }: Settings): boolean {
  if (platform !== "linux") return false;
  return (
    Boolean(env.container || env.KUBERNETES_SERVICE_HOST) ||
    ["/.dockerenv", "/run/.containerenv"].some(existsSync)
  );
}

/** A window in a container is one that nobody sees, even where Xvfb lets it open. */
export function refuseUnseenWindow(settings: Settings): void {
  if (!isInContainer(settings) || isOn(bridgeVariable(settings.env, "ALLOW_HEADED_CONTAINER_BROWSER")))
    return;
  throw bridgeUnavailable(
    "A visible browser was asked for inside a container, and no host bridge is set up.",
    `${SET_UP_BRIDGE}\nIf someone can see this container's display, set PSP_ALLOW_HEADED_CONTAINER_BROWSER=1 instead.`,
  );
}
