import { randomBytes } from "node:crypto";
import { launchBrowser } from "../browsers/launch.js";
import { connectCdp } from "../driver/cdp/connect.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import { fileTransfer } from "../gateway/file-transfer.js";
import type { GatewayOptions } from "../gateway/gateway.js";
import { type ListeningGateway, listenGateway } from "../gateway/listen.js";
import type { Settings } from "../system/settings.js";
import { type BridgeLink, connectBridge } from "./bridge.js";
import { readBridgeSettings, refuseUnseenWindow } from "./bridge-settings.js";
import { profileFolder } from "./profile-folder.js";

export interface SourceOptions {
  /** Show a local browser's window. The bridge's is always shown. */
  headed?: boolean;
  /** The dedicated profile that a local browser keeps its logins in. By default a temporary one. */
  profile?: string;
  /** Cancels the wait for a browser. */
  signal?: AbortSignal;
}

export interface Source {
  /** `run` is the browser of the `psp run` that started this program. */
  kind: "bridge" | "local" | "run";
  cdpUrl: string;
  /** PSP's own, which sees the tabs that the job sees. */
  connection: BrowserSession;
  close(): Promise<void>;
}

// As in the bridge's browser, a script may open a window, and pages are not told of automation.
const LOCAL_ARGS = ["--disable-popup-blocking", "--disable-blink-features=AutomationControlled"];

/** The URL of the browser that `psp run` has given this program, if it has. */
export function runsBrowser({ env }: Settings): string | undefined {
  return (env.PSP_SESSION && env.PSP_CDP_URL) || undefined;
}

/** The bridge, if one is configured. With none, throws if a window is wanted where nobody could see it. */
export async function chooseBridge(
  { headed, signal }: SourceOptions,
  settings: Settings,
  warn: (message: string) => void,
): Promise<BridgeLink | undefined> {
  const bridge = readBridgeSettings(settings.env);
  if (bridge) return connectBridge(bridge, { signal, warn });
  if (headed) refuseUnseenWindow(settings);
  return undefined;
}

/** The bridge's browser at a private loopback URL, where paths mean this machine's files. */
export function nearGateway(
  { endpoint }: BridgeLink,
  more: Partial<GatewayOptions>,
): Promise<ListeningGateway> {
  return listenGateway({
    ...endpoint,
    ...more,
    gate: { token: randomBytes(24).toString("base64url") },
    stages: (link, control) => [fileTransfer(control, link), ...(more.stages?.(link, control) ?? [])],
  });
}

export async function openSource(
  options: SourceOptions,
  settings: Settings,
  warn: (message: string) => void,
): Promise<Source> {
  const given = runsBrowser(settings);
  if (given) return connected("run", given, async () => {});
  const userDataDir = options.profile === undefined ? undefined : profileFolder(options.profile, settings);
  const bridge = await chooseBridge(options, settings, warn);
  if (bridge) return bridgeSource(bridge);
  const { headed, signal } = options;
  const browser = await launchBrowser(
    { headless: !headed, userDataDir, passwordStore: "basic", args: LOCAL_ARGS, signal },
    settings,
  );
  return connected("local", browser.wsUrl, browser.close);
}

/** The job gets a window of its own in the bridge's profile, so that several can work side by side. */
async function bridgeSource(bridge: BridgeLink): Promise<Source> {
  const { connection, endpoint } = bridge;
  const gateway = await nearGateway(bridge, { isolate: { common: [], blankTab: true } }).catch(
    async (error: unknown) => {
      await connection.close();
      throw error;
    },
  );
  const close = async (): Promise<void> => {
    await gateway.close();
    const closeTab = (targetId: string): Promise<unknown> =>
      connection.send("Target.closeTarget", { targetId });
    await Promise.all(gateway.ownTabs().map((id) => closeTab(id).catch(ignoreGone)));
    await connection.close();
  };
  return connected("bridge", gateway.wsUrl, close, endpoint.connectTimeoutMs);
}

async function connected(
  kind: Source["kind"],
  cdpUrl: string,
  close: () => Promise<void>,
  timeoutMs?: number,
): Promise<Source> {
  try {
    const connection = await connectCdp(new URL(cdpUrl), { timeoutMs });
    return { kind, cdpUrl, connection, close: () => connection.close().then(close) };
  } catch (error) {
    await close();
    throw error;
  }
}
