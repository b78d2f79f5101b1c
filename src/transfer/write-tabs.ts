import type { Progress, Report } from "../base/report.js";
import { plural } from "../base/words.js";
import type { Driver, SiteTab } from "../driver/driver.js";
import type { PSPTab } from "../session/schema.js";
import { keyLabel, normalKey, webOrigin } from "../session/storage-key.js";
import { closeOnFailure } from "../system/cleanup.js";
import { causeOf, partitionLoss } from "./failures.js";
import { readTab } from "./read-tabs.js";
import { writeEntries } from "./write-area.js";

export type TabChoice = "none" | "needed" | "all";

export async function writeTabs(
  driver: Driver,
  tabs: PSPTab[],
  choice: TabChoice,
  report: Report,
  onProgress?: (progress: Progress) => void,
): Promise<void> {
  const wanted = chooseTabs(tabs, choice, report);
  if (wanted.length === 0) return;
  const existing = await matchOpenTabs(wanted, await driver.listTabs());
  // One at a time: pages that load together may each spend the same single-use token.
  for (const [index, tab] of wanted.entries()) {
    onProgress?.({ step: "Opening tab", done: index + 1, total: wanted.length });
    const open = existing.get(tab);
    try {
      await (open ? refill(open, tab, report).finally(open.release) : reopen(driver, tab, report));
      report.moved.tabs += 1;
    } catch (error) {
      const reason = `The tab could not be restored: ${causeOf(error)}`;
      report.losses.push({ code: "tab_not_restored", subject: `a tab on ${webOrigin(tab.url)}`, reason });
    }
  }
}

function chooseTabs(tabs: PSPTab[], choice: TabChoice, report: Report): PSPTab[] {
  let unneeded = 0;
  const chosen = tabs.filter((tab) => {
    const needed = tab.sessionStorage.some(({ entries }) => entries.length > 0);
    const origin = webOrigin(tab.url);
    if (!origin) {
      report.losses.push({
        code: "origin_unsupported",
        subject: "a tab",
        reason: "Its address is not an http or https URL.",
      });
    } else if (choice === "all" || (choice === "needed" && needed)) {
      return true;
    } else if (needed) {
      report.losses.push({
        code: "skipped_on_request",
        subject: `sessionStorage of a tab on ${origin}`,
        reason: "It lives only in a tab, and no tab was to be opened.",
        fix: "Restore without --offline and --tabs none.",
      });
    } else {
      unneeded += 1;
    }
    return false;
  });
  if (unneeded > 0 && choice === "needed") {
    const message = `Left closed: ${plural(unneeded, "tab")} with no sessionStorage. Use --tabs all to reopen every tab.`;
    report.notices.push({ code: "tabs_not_reopened", message });
  }
  return chosen;
}

/**
 * Finds the tabs that an earlier restore opened, so that a second one adds none: the same
 * sessionStorage (the page may have moved on), or else the same address.
 */
async function matchOpenTabs(wanted: PSPTab[], open: SiteTab[]): Promise<Map<PSPTab, SiteTab>> {
  const origins = new Set(wanted.map(({ url }) => webOrigin(url)));
  const near = open.filter(({ url }) => origins.has(webOrigin(url)));
  const free = new Map(
    await Promise.all(near.map(async (tab) => [tab, (await readTab(tab, () => true)).tab] as const)),
  );
  const sameUrl = (a: PSPTab, b: PSPTab): boolean => URL.canParse(a.url) && new URL(a.url).href === b.url;
  const sameStorage = (a: PSPTab, b: PSPTab): boolean => {
    const parts = a.sessionStorage.filter((part) => keyLabel(part) === webOrigin(a.url));
    return parts.length > 0 && parts.every((part) => holds(b, part));
  };
  const matches = new Map<PSPTab, SiteTab>();
  for (const alike of [(a: PSPTab, b: PSPTab) => sameUrl(a, b) && sameStorage(a, b), sameStorage, sameUrl]) {
    for (const tab of wanted.filter((item) => !matches.has(item))) {
      const [match] = [...free].find(([, held]) => alike(tab, held)) ?? [];
      if (!match) continue;
      free.delete(match);
      matches.set(tab, match);
    }
  }
  return matches;
}

function holds(tab: PSPTab, part: PSPTab["sessionStorage"][number]): boolean {
  const held = tab.sessionStorage.find((other) => keyLabel(other) === keyLabel(part))?.entries ?? [];
  const values = new Map(held.map(({ key, value }) => [key, value]));
  return part.entries.every(({ key, value }) => values.get(key) === value);
}

/** Stubs fill the new tab's sessionStorage first, so that the page's first script finds it. */
async function reopen(driver: Driver, tab: PSPTab, report: Report): Promise<void> {
  const page = await driver.openTab();
  return closeOnFailure(page, async () => {
    for (const part of tab.sessionStorage) {
      const key = normalKey(part);
      const frame = key && (await page.visit(key));
      if (frame) await writeEntries(frame, "sessionStorage", part, part.entries, report);
      else report.losses.push(partitionLoss(`sessionStorage of ${keyLabel(part)}`));
    }
    const failure = await page.handOver(tab.url);
    if (failure) {
      const message = `A tab on ${webOrigin(tab.url)} did not load (${failure}). It keeps its sessionStorage, so reload it once the site answers.`;
      report.notices.push({ code: "tab_load_failed", message });
    }
  });
}

async function refill(open: SiteTab, tab: PSPTab, report: Report): Promise<void> {
  const frames = await open.frames();
  let changed = false;
  for (const part of tab.sessionStorage) {
    const { frame } = frames.find(({ key }) => keyLabel(key) === keyLabel(part)) ?? {};
    if (!frame) {
      report.losses.push({
        code: "tab_not_restored",
        subject: `sessionStorage of ${keyLabel(part)}`,
        reason: "The tab was already open, and has no frame of that origin.",
        fix: "Close the tab and restore again.",
      });
      continue;
    }
    const entries = await frame.call("readWebStorage", "sessionStorage");
    changed ||= !holds({ url: open.url, sessionStorage: [{ ...part, entries }] }, part);
    await writeEntries(frame, "sessionStorage", part, part.entries, report);
  }
  if (changed) await open.reload();
}
