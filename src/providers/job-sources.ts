import { HIDE_AUTOMATION, launchChromium } from "../browsers/launch-chromium.js";
import { connectCdp } from "../driver/cdp/connect.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import { fileTransfer } from "../gateway/file-transfer.js";
import type { GatewayOptions } from "../gateway/gateway.js";
import { listenGateway } from "../gateway/listen.js";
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
const LOCAL_ARGS = ["--disable-popup-blocking", HIDE_AUTOMATION];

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

export async function openSource(
  options: SourceOptions,
  settings: Settings,
  warn: (message: string) => void,
): Promise<Source> {
  const given = runsBrowser(settings);
  if (given) {
    const connection = await connectCdp(new URL(given));
    return { kind: "run", cdpUrl: given, connection, close: connection.close };
  }
  const userDataDir = options.profile === undefined ? undefined : profileFolder(options.profile, settings);
  const bridge = await chooseBridge(options, settings, warn);
  if (bridge)
    return behindGateway("bridge", {
      browser: bridge.browser,
      // The job gets a window of its own in the bridge's profile, so that several can work side by side.
      isolate: { common: [], blankTab: true },
      stages: (link, control) => [fileTransfer(control, link)],
    });
  const { headed, signal } = options;
  const browser = await launchChromium(
    { headless: !headed, userDataDir, passwordStore: "basic", args: LOCAL_ARGS, signal },
    settings,
  );
  return behindGateway("local", { browser });
}

/** Takes over the browser: `close` closes the job's own tabs, and then that. */
async function behindGateway(kind: Source["kind"], options: Omit<GatewayOptions, "gate">): Promise<Source> {
  const { browser } = options;
  try {
    const [gateway, control] = await Promise.all([listenGateway(options), browser.connect()]);
    const close = async (): Promise<void> => {
      await gateway.close();
      const closeTab = (targetId: string): Promise<unknown> =>
        control.send("Target.closeTarget", { targetId }).catch(ignoreGone);
      await Promise.all(gateway.ownTabs().map(closeTab));
      await browser.close();
    };
    return { kind, cdpUrl: gateway.cdpUrl, connection: await gateway.connect(), close };
  } catch (error) {
    await browser.close();
    throw error;
  }
}
