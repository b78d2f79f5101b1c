import { PspError } from "../../base/errors.js";
import { connectBrowser } from "../../driver/cdp/running-browser.js";
import { browserbaseClient } from "../../providers/browserbase.js";
import { type Feature, type SessionWish, startLiveSession } from "../../providers/browserbase-live.js";
import type { Environment } from "../../system/settings.js";
import { type Provider, refuseProxy } from "./remote.js";
import { readThrough } from "./staging.js";

const CONNECT_MS = 60_000;
const LINKS = [
  { label: "Verified", url: "https://docs.browserbase.com/platform/identity/overview" },
  { label: "Proxies", url: "https://docs.browserbase.com/platform/identity/proxies" },
];

interface Config {
  env: Environment;
  /** The env file that gave the key, if it may be someone else's. */
  foreignKeyFile?: string;
  browserbase: Omit<SessionWish, "viewport">;
}

/** A Browserbase session for each window. Throws at once if there is no key. */
export async function browserbaseProvider(config: Config, say: (text: string) => void): Promise<Provider> {
  const client = await browserbaseClient(config.env);
  // The account's owner can read every login that its browsers are given.
  if (config.foreignKeyFile)
    say(
      `Using the Browserbase account of ${config.foreignKeyFile}, at ${new URL(client.account.baseUrl).host}.`,
    );
  return async ({ setup, viewport, signal, onStep, onNotice }) => {
    refuseProxy(setup);
    const onDropped = (dropped: Feature[]): void => {
      const message = `This Browserbase plan has no ${dropped.join(" and no ")}, so the session runs without. It will work much better with both Verified and proxies.`;
      onNotice({ kind: "info", message, links: LINKS });
      say(`${message} See ${LINKS.map(({ url }) => url).join(" and ")}`);
    };
    const session = await startLiveSession(
      client,
      { ...config.browserbase, viewport },
      { signal, onStep, onDropped },
    );
    const { id, connectUrl } = session;
    return {
      details: {
        sessionId: id,
        connectUrl: connectUrl.includes(client.account.key) ? undefined : connectUrl,
      },
      downloads: { behavior: "allow", downloadPath: "downloads" },
      liveViewOf: session.liveViewOf,
      connect: (signal) =>
        connectBrowser(connectUrl, { signal, timeoutMs: CONNECT_MS }).catch((cause: unknown) => {
          const message = `Browserbase started session ${id}, but its browser could not be reached.`;
          const fix = "Check that the network allows WebSockets, and try again.";
          throw new PspError("provider_error", message, fix, { cause });
        }),
      whyEnded: session.whyEnded,
      async *bytesOf(download, browser, signal) {
        yield* await session.download(download, signal).catch((error: unknown) => {
          // Not every account has the downloads API.
          if (download.filePath && !signal.aborted) return readThrough(browser, download.filePath);
          throw error;
        });
      },
      async close() {
        if (!(await session.release()))
          say(`Browserbase did not confirm the release of session ${id}: check its dashboard.`);
      },
    };
  };
}
