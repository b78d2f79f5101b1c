import type { Protocol } from "devtools-protocol";
import { hasCode, ignoreCodes } from "../../base/errors.js";
import type { StorageKey } from "../../session/schema.js";
import { keyLabel, webOrigin } from "../../session/storage-key.js";
import { waitAtMost } from "../../system/deadline.js";
import type { NewTab, SiteTab } from "../driver.js";
import { type Frame, TAB_CALL_MS } from "../frame.js";
import { installFrame, localFrames, storageKeyOf } from "./frames.js";
import type { OwnPage } from "./pages.js";
import { type BrowserSession, type CdpSession, ignoreGone, type TargetSession } from "./session.js";
import { serveStubs } from "./stubs.js";

const LOAD_WAIT_MS = 10_000;

type Target = Protocol.Target.TargetInfo;

/** A tab is listed with no address while a navigation commits. The tab itself answers once it has. */
export async function withAddress(browser: BrowserSession, target: Target): Promise<Target> {
  if (target.type !== "page" || target.url !== "") return target;
  try {
    const session = await browser.attach(target.targetId);
    const [top] = await localFrames(session, TAB_CALL_MS).finally(session.detach);
    return { ...target, url: (top?.unreachableUrl ?? top?.url ?? "") + (top?.urlFragment ?? "") };
  } catch (error) {
    // It has closed, or is new and has yet to show a page.
    if (!hasCode(error, "browser_error", "timeout")) throw error;
    return target;
  }
}

/** `targets` is the browser's whole list, in which this tab's out-of-process frames are found. */
export function siteTab(browser: BrowserSession, tab: Target, targets: Target[]): SiteTab {
  const sessions = new Map<string, Promise<TargetSession>>();
  const attach = (targetId: string): Promise<TargetSession> => {
    if (!sessions.has(targetId)) sessions.set(targetId, browser.attach(targetId));
    return sessions.get(targetId) as Promise<TargetSession>;
  };

  return {
    url: tab.url,
    async frames() {
      const found = new Map<string, { key: StorageKey; frame: Frame }>();
      const read = async (targetId: string): Promise<void> => {
        const session = await attach(targetId);
        const frames = await localFrames(session, TAB_CALL_MS);
        for (const { id: frameId } of frames.filter((frame) => webOrigin(frame.url))) {
          const key = await storageKeyOf(session, frameId);
          if (!key || found.has(keyLabel(key))) continue;
          const frame = await installFrame({ session, frameId }, key.origin, TAB_CALL_MS);
          found.set(keyLabel(key), { key, frame });
        }
        const children = targets.filter((target) => frames.some(({ id }) => id === target.parentFrameId));
        for (const child of children) {
          // Adverts come and go: a frame that has gone since the listing has nothing to read.
          if (child.type === "iframe") await read(child.targetId).catch(ignoreCodes("browser_error"));
        }
      };
      await read(tab.targetId);
      return [...found.values()];
    },
    async reload() {
      const session = await attach(tab.targetId);
      await whileLoading(session, () => session.send("Page.reload"));
    },
    async release() {
      const attached = [...sessions.values()];
      sessions.clear();
      await Promise.all(attached.map((session) => session.then(({ detach }) => detach(), ignoreGone)));
    },
  };
}

/** `prepare` runs just before the real page loads. */
export async function newTab(
  browser: BrowserSession,
  page: OwnPage,
  prepare: () => Promise<unknown>,
): Promise<NewTab> {
  const { session } = page;
  const stubs = await serveStubs(browser, session);
  return {
    visit: stubs.visit,
    close: page.close,
    async handOver(url) {
      await stubs.stop();
      await prepare();
      const navigating = whileLoading(session, () => session.send("Page.navigate", { url }));
      const outcome = await navigating.catch(ignoreCodes("timeout"));
      page.keep();
      // Back must not lead to the stub. This is refused if the page is already navigating on.
      await session
        .send("Page.resetNavigationHistory", undefined, TAB_CALL_MS)
        .catch(ignoreCodes("browser_error"));
      return outcome ? outcome.errorText : "no answer in time";
    },
  };
}

/** Starts a navigation and waits until the page's first scripts have run, or until it is clearly slow. */
async function whileLoading<T>(session: CdpSession, start: () => Promise<T>): Promise<T> {
  await session.send("Page.enable");
  const ready = new Promise<unknown>((resolve) => {
    session.on("Page.domContentEventFired", resolve);
    session.on("Page.javascriptDialogOpening", resolve);
  });
  const started = await start();
  await waitAtMost(ready, LOAD_WAIT_MS);
  return started;
}
