import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import { lendBrowser, type RunningBrowser } from "../driver/cdp/running-browser.js";
import { ignoreGone } from "../driver/cdp/session.js";
import { fileTransfer } from "../gateway/file-transfer.js";
import { hiding } from "../gateway/hiding.js";
import { OwnContext } from "../gateway/own-context.js";
import { withStages } from "../gateway/staged-channel.js";
import { startInJar } from "../operations/use.js";
import { type BridgeLink, KEEPS_IDENTITY } from "../providers/bridge.js";
import { inBrowser, type LiveBrowser } from "./browser-session.js";
import type { LiveSessionKind } from "./live-session.js";
import type { SessionChoice, SessionInUse, UseRequest } from "./options.js";

/** As `useSession`, in a window of the host's browser. It takes over `bridge`, which `finish` closes. */
export async function useOverBridge(
  bridge: BridgeLink,
  choice: SessionChoice,
  request: UseRequest,
  app: AppContext,
): Promise<SessionInUse> {
  const { signal, onProgress, onNotice } = request;
  const provide = (): Promise<RunningBrowser> => privateContext(bridge);
  const browsers = inBrowser(
    { headless: false, ignoreProfile: true, keepIdentity: true, provide, signal, onProgress },
    app,
  );
  const kind: LiveSessionKind<LiveBrowser> = {
    canProbe: true,
    async open(stored) {
      if (stored.setup.proxy) throw notOverBridge("A session with a proxy of its own");
      if (stored.setup.profilePath)
        onNotice?.("This session's kept profile stays here, and is not used over the bridge.");
      return browsers.open(stored);
    },
  };
  try {
    if (request.shared) throw notOverBridge("A --shared run");
    const use = await startInJar(
      choice,
      kind,
      (live) => live.admit({ alone: true, stages: request.stages }),
      request,
      app,
    );
    onNotice?.(KEEPS_IDENTITY);
    return { ...use, finish: () => use.finish().finally(bridge.browser.close) };
  } catch (error) {
    await bridge.browser.close();
    throw error;
  }
}

/**
 * A context that passes for a whole browser. The session and the bridge's profile stay apart, and the
 * browser drops the context when the connection ends, even if this process is killed.
 */
async function privateContext(bridge: BridgeLink): Promise<RunningBrowser> {
  const { connection } = bridge;
  const { browserContextId } = await connection.send("Target.createBrowserContext", {
    disposeOnDetach: true,
  });
  await connection.send("Target.createTarget", { url: "about:blank", browserContextId });
  const own = new OwnContext(browserContextId);
  const browser = lendBrowser(bridge.browser, (channel) =>
    withStages(channel, (link) => [fileTransfer(connection, link), own.stage(), hiding(own, link)]),
  );
  return {
    ...browser,
    async close() {
      await browser.close();
      for (const id of own.all())
        await connection.send("Target.disposeBrowserContext", { browserContextId: id }).catch(ignoreGone);
    },
  };
}

function notOverBridge(what: string): PspError {
  return new PspError(
    "bad_usage",
    `${what} cannot be put in the host's browser from here.`,
    "On the host, run `psp bridge --session NAME`, and start the jobs without `psp run`. Or unset the bridge's variables.",
  );
}
