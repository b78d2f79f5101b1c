import { once } from "node:events";
import { createServer } from "node:net";
import type { AppContext } from "../app/context.js";
import type { UseOptions } from "../checkout/options.js";
import { interactions } from "../gateway/interaction.js";
import { listenGateway } from "../gateway/listen.js";
import type { Stage } from "../gateway/stage.js";
import { listen } from "../http/listen.js";
import type { BridgeFacts } from "../providers/bridge.js";
import { isInContainer } from "../providers/bridge-settings.js";
import { announceAtTerminal } from "../runs/terminal.js";
import { checkChoice, type HostBrowser, openBrowser } from "./browser.js";
import { type BridgeConfig, type BridgeFlags, readConfig } from "./config.js";
import { type BridgeLog, openLog } from "./log.js";

export interface BridgeOptions extends BridgeFlags {
  /** For a session. Its signal stops the bridge. */
  use: UseOptions & { signal: AbortSignal };
  /** Where the person may press Enter to confirm an interaction. */
  input?: NodeJS.ReadStream;
  onReady(ready: BridgeReady): void;
}

export interface BridgeReady {
  /** For programs on this machine, without the token. */
  url: string;
  token: string;
  /** What to give a container. */
  env: Record<string, string>;
  browser: string;
  profilePath?: string;
  session?: string;
}

/** Serves a visible browser until the signal aborts or the person quits it. Throws if it crashes. */
export async function serveBridge(
  options: BridgeOptions,
  app: AppContext & Required<Pick<AppContext, "say">>,
): Promise<void> {
  checkChoice(options, app.settings);
  const config = await readConfig(options, app.settings);
  const log = openLog(app.say, config.logFile);
  await checkPortIsFree(config);
  const browser = await openBrowser(options, options.use, app);
  try {
    const warnings = [
      config.binding.warning,
      options.dailyChrome &&
        "This is your everyday browser: whoever has the token can use every login in it.",
      isInContainer(app.settings) &&
        "This looks like a container. Run the bridge where a person can see its window.",
    ];
    for (const warning of warnings) if (warning) app.say(`Warning: ${warning}`);
    await serve(browser, config, log, options);
  } finally {
    await browser.close();
  }
  log.line(
    options.session === undefined ? "Stopped." : `Saved ${JSON.stringify(options.session)}, and stopped.`,
  );
}

async function serve(
  browser: HostBrowser,
  { binding, port, token }: BridgeConfig,
  log: BridgeLog,
  { dailyChrome = false, session, use: { signal }, input, onReady }: BridgeOptions,
): Promise<void> {
  const announce = announceAtTerminal(log.line, input);
  const facts: BridgeFacts = { dailyChrome };
  const describing: Stage = {
    command: ({ method }) => (method === "PSP.describeBridge" ? { result: facts } : undefined),
  };
  const gateway = await listenGateway(
    {
      browser: browser.running,
      gate: { token, hostnames: binding.hostnames },
      confine: { filesIn: browser.running.filesIn },
      stages: (link) => [describing, interactions(announce, link)],
      onEvent: log.event,
    },
    { host: binding.address, port },
  );
  try {
    if (signal.aborted) return;
    const env = {
      PSP_HOST_BROWSER_BRIDGE_URL: `ws://${binding.containerName}:${gateway.port}`,
      PSP_HOST_BROWSER_BRIDGE_TOKEN: token,
      ...(dailyChrome && { PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME: "1" }),
    };
    const url = `ws://${binding.localName}:${gateway.port}`;
    const { title = "The browser", profilePath } = browser.running;
    onReady({ url, token, env, browser: title, profilePath, session });
    const failure = await Promise.race([browser.ended, once(signal, "abort").then(() => undefined)]);
    if (!failure) return;
    log.line(failure.message);
    throw failure;
  } finally {
    await gateway.close("The bridge has stopped.");
  }
}

/** So that no window opens, and no session is leased, for a bridge that could not listen. */
async function checkPortIsFree({ binding, port }: BridgeConfig): Promise<void> {
  const server = createServer((socket) => socket.destroy());
  await listen(server, binding.address, port);
  await once(server.close(), "close");
}
