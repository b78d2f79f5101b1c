import type { Loss } from "../base/report.js";
import type { SiteTab } from "../driver/driver.js";
import { PageError } from "../driver/frame.js";
import type { PageContext } from "../page/api.js";
import type { PSPTab, StorageKey } from "../session/schema.js";
import { webOrigin } from "../session/storage-key.js";
import { causeOf } from "./failures.js";

interface TabReading {
  tab: PSPTab;
  /** The storage keys of its frames. */
  keys: StorageKey[];
  context?: PageContext;
  loss?: Loss;
}

/** Reads a tab's sessionStorage and browser context, and then detaches from it. */
export async function readTab(source: SiteTab, wanted: (key: StorageKey) => boolean): Promise<TabReading> {
  const reading: TabReading = { tab: { url: source.url, sessionStorage: [] }, keys: [] };
  const origin = webOrigin(source.url);
  const lose = (cause: string): void => {
    reading.loss ??= {
      code: "tab_unreadable",
      subject: `sessionStorage of a tab on ${origin}`,
      reason: `The tab could not be read: ${cause}`,
      fix: "Show the tab, let it load, close any dialog in it, and capture again.",
    };
  };
  try {
    const frames = await source.frames();
    // The tab still holds the site's sessionStorage, but only a page of that site can reach it.
    if (frames[0]?.key.origin !== origin) lose("it shows an error page, or has just left the site.");
    for (const { key, frame } of frames.filter((item) => wanted(item.key))) {
      try {
        const entries = await frame.call("readWebStorage", "sessionStorage");
        reading.keys.push(key);
        if (entries.length > 0) reading.tab.sessionStorage.push({ ...key, entries });
      } catch (error) {
        // A frame that is denied storage, as a third party's often is, has none to lose.
        if (error instanceof PageError && error.errorName === "SecurityError") continue;
        reading.keys.push(key);
        lose(causeOf(error));
      }
    }
    reading.context = await frames[0]?.frame.call("readContext");
  } catch (error) {
    lose(causeOf(error));
  } finally {
    await source.release();
  }
  return reading;
}
