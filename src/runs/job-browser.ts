import { connectCdp } from "../driver/cdp/connect.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import { fileTransfer } from "../gateway/file-transfer.js";
import type { GatewayOptions } from "../gateway/gateway.js";
import { listenGateway } from "../gateway/listen.js";
import { connectBridge } from "../providers/bridge.js";
import { ALLOW_POPUPS, HIDE_AUTOMATION, localProvider } from "../providers/local.js";
import { profileFolder } from "../providers/profile-folder.js";
import { closeOnFailure } from "../system/cleanup.js";
import type { Settings } from "../system/settings.js";

export interface JobBrowserOptions {
  /** Show a local browser's window. The bridge's is always shown. */
  headed?: boolean;
  /** The dedicated profile that a local browser keeps its logins in. By default a temporary one. */
  profile?: string;
  /** Cancels the wait for a browser. */
  signal?: AbortSignal;
}

export interface JobBrowser {
  /** `run` is the browser of the `psp run` that started this program. */
  kind: "bridge" | "local" | "run";
  cdpUrl: string;
  /** PSP's own, which sees the tabs that the job sees. */
  connection: BrowserSession;
  close(): Promise<void>;
}

/** The URL of the browser that `psp run` has given this program, if it has. */
export function urlFromRun({ env }: Settings): string | undefined {
  return (env.PSP_SESSION && env.PSP_CDP_URL) || undefined;
}

export async function openJobBrowser(
  options: JobBrowserOptions,
  settings: Settings,
  warn: (message: string) => void,
): Promise<JobBrowser> {
  const given = urlFromRun(settings);
  if (given) {
    const connection = await connectCdp(new URL(given));
    return { kind: "run", cdpUrl: given, connection, close: connection.close };
  }
  const profile = options.profile === undefined ? undefined : profileFolder(options.profile, settings);
  const bridge = await connectBridge(options, settings, warn);
  if (bridge)
    return behindGateway("bridge", {
      browser: bridge.browser,
      // The job gets a window of its own in the bridge's profile, so that several can work side by side.
      isolate: { common: [], blankTab: true },
      stages: (link, control) => [fileTransfer(control, link)],
    });
  // As in the bridge's browser, a script may open a window, and pages are not told of automation.
  const args = [ALLOW_POPUPS, HIDE_AUTOMATION];
  const provider = localProvider(
    { headless: !options.headed, profile, args, endsWithWindows: true },
    { settings },
  );
  return behindGateway("local", { browser: await provider({ signal: options.signal }) });
}

/** Takes over the browser: `close` closes the job's own tabs, and then that. */
function behindGateway(kind: JobBrowser["kind"], options: Omit<GatewayOptions, "gate">): Promise<JobBrowser> {
  const { browser } = options;
  return closeOnFailure(browser, async () => {
    const [gateway, control] = await Promise.all([listenGateway(options), browser.connect()]);
    const close = async (): Promise<void> => {
      await gateway.close();
      const closeTab = (targetId: string): Promise<unknown> =>
        control.send("Target.closeTarget", { targetId }).catch(ignoreGone);
      await Promise.all(gateway.ownTabs().map(closeTab));
      await browser.close();
    };
    return { kind, cdpUrl: gateway.cdpUrl, connection: await gateway.connect(), close };
  });
}
