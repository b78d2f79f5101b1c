import type { Loss } from "../base/report.js";
import type { SiteTab } from "../driver/driver.js";
import type { PageContext } from "../page/api.js";
import type { PSPTab, StorageKey } from "../session/schema.js";
import { webOrigin } from "../session/storage-key.js";
import { causeOf } from "./failures.js";

export interface TabReading {
  tab: PSPTab;
  /** The storage keys of its frames. */
  keys: StorageKey[];
  context?: PageContext;
  loss?: Loss;
}

/** Reads a tab's sessionStorage and browser context, and lets go of it. */
export async function readTab(source: SiteTab, wanted: (key: StorageKey) => boolean): Promise<TabReading> {
  const reading: TabReading = { tab: { url: source.url, sessionStorage: [] }, keys: [] };
  try {
    const frames = await source.frames();
    for (const { key, frame } of frames.filter((item) => wanted(item.key))) {
      reading.keys.push(key);
      const entries = await frame.call("readWebStorage", "sessionStorage");
      if (entries.length > 0) reading.tab.sessionStorage.push({ ...key, entries });
    }
    reading.context = await frames[0]?.frame.call("readContext");
  } catch (error) {
    reading.loss = {
      code: "tab_unreadable",
      subject: `sessionStorage of a tab on ${webOrigin(source.url)}`,
      reason: `The tab could not be read: ${causeOf(error)}.`,
      fix: "Show the tab, close any dialog in it, and capture again.",
    };
  } finally {
    await source.release();
  }
  return reading;
}
