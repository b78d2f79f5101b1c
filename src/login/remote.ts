import type { RunningBrowser } from "../driver/cdp/running-browser.js";
import { loadUi } from "../http/ui.js";
import { servePage } from "../viewer/page-server.js";
import { trackTabs } from "../viewer/tabs.js";

export interface RemoteOptions {
  /** On loopback. By default, any free one. */
  port?: number;
  /** `url` holds the token, so it is a credential until the login ends. */
  onReady(page: { url: string; port: number }): void;
}

/** Shows the browser on a web page, until the person presses Done there or `ended` settles. */
export async function showRemotely(
  browser: RunningBrowser,
  loginUrl: string,
  { port = 0, onReady }: RemoteOptions,
  ended: () => Promise<unknown>,
): Promise<void> {
  const connection = await browser.connect();
  try {
    // A download would land on this machine, where the person is not.
    await connection.send("Browser.setDownloadBehavior", { behavior: "deny" });
    const tabs = await trackTabs(connection);
    const page = await servePage(tabs, await loadUi("login"), port);
    try {
      onReady({ url: page.url, port: page.port });
      // The first page may ask for a password, and someone must be there to see that.
      const visit = page.viewed.then(() => tabs.run({ action: "navigate", address: loginUrl }));
      await Promise.race([visit.then(() => page.done), page.done, ended()]);
    } finally {
      page.close("This login has ended. The terminal says how.");
    }
  } finally {
    await connection.close();
  }
}
