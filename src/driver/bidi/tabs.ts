import { setTimeout as delay } from "node:timers/promises";
import type { BrowsingContext } from "webdriver-bidi-protocol";
import { ignoreCodes } from "../../base/errors.js";
import type { StorageKey } from "../../session/schema.js";
import { siteOf } from "../../session/site.js";
import { keyLabel, webOrigin } from "../../session/storage-key.js";
import type { SiteTab } from "../driver.js";
import { type Frame, TAB_CALL_MS } from "../frame.js";
import { type BidiConnection, unlessRefused } from "./connection.js";
import { installFrame } from "./frames.js";

const LOAD_WAIT_MS = 10_000;
const SANDBOX = "psp";

export function siteTab(connection: BidiConnection, { context: tab, url }: BrowsingContext.Info): SiteTab {
  return {
    url,
    async frames() {
      const found = new Map<string, { key: StorageKey; frame: Frame }>();
      const { contexts } = await connection.send("browsingContext.getTree", { root: tab });
      for (const { context, key } of contexts.flatMap((top) => webFrames(top, []))) {
        if (found.has(keyLabel(key))) continue;
        const installing = installFrame(connection, { context, sandbox: SANDBOX }, key.origin, TAB_CALL_MS);
        // A frame may have gone since the listing, or be sandboxed and so have no storage.
        const frame = await (context === tab ? installing : unlessRefused(installing));
        if (frame) found.set(keyLabel(key), { key, frame });
      }
      return [...found.values()];
    },
    async reload() {
      await whileLoading(connection, tab, () => connection.send("browsingContext.reload", { context: tab }));
    },
    // BiDi does not attach to a tab, so there is nothing to let go of.
    release: async () => {},
  };
}

/** A frame is partitioned when it, or one above it, is of another site than the top one. */
function webFrames(info: BrowsingContext.Info, above: string[]): { context: string; key: StorageKey }[] {
  const origin = webOrigin(info.url);
  const sites = origin ? [...above, siteOf(origin)] : above;
  const inner = (info.children ?? []).flatMap((child) => webFrames(child, sites));
  if (!origin) return inner;
  const key = new Set(sites).size > 1 ? { origin, topLevelSite: sites[0] } : { origin };
  return [{ context: info.context, key }, ...inner];
}

/**
 * Replaces the tab's stub, which must be of the same origin, with the real page: Back then does not
 * lead to the stub. Resolves to the reason if the page did not load.
 */
export async function leaveStub(
  connection: BidiConnection,
  tab: string,
  url: string,
): Promise<string | undefined> {
  const run = (expression: string): Promise<unknown> =>
    connection.send(
      "script.evaluate",
      { expression, target: { context: tab, sandbox: SANDBOX }, awaitPromise: false },
      TAB_CALL_MS,
    );
  return whileLoading(connection, tab, () => run(`location.replace(${JSON.stringify(url)})`));
}

/** Starts a navigation and waits until the page's first scripts have run, or until it is clearly slow. */
async function whileLoading(
  connection: BidiConnection,
  tab: string,
  start: () => Promise<unknown>,
): Promise<string | undefined> {
  const events = ["browsingContext.domContentLoaded", "browsingContext.userPromptOpened"] as const;
  const { subscription } = await connection.send("session.subscribe", {
    events: [...events],
    contexts: [tab],
  });
  let listeners: (() => void)[] = [];
  const ready = new Promise<string | undefined>((resolve) => {
    listeners = events.map((event) =>
      connection.on(event, (params) => {
        // Firefox shows a failure as a page of its own, whose address holds the reason.
        const failure = "url" in params ? /^about:\w+\?e=(\w+)/.exec(params.url)?.[1] : undefined;
        if (params.context === tab) resolve(failure);
      }),
    );
  });
  try {
    // The page may leave before the command has answered.
    await start().catch(ignoreCodes("browser_error", "timeout"));
    return await Promise.race([ready, delay(LOAD_WAIT_MS, "no answer in time", { ref: false })]);
  } finally {
    for (const stop of listeners) stop();
    await connection.send("session.unsubscribe", { subscriptions: [subscription] });
  }
}
