import { hasCode } from "../base/errors.js";
import { type Probe, readsBody } from "../contract/setup.js";
import { emulate } from "../driver/cdp/emulation.js";
import { type LoadedPage, loadPage } from "../driver/cdp/load-page.js";
import { requester } from "../driver/cdp/request.js";
import type { CdpSession } from "../driver/cdp/session.js";
import { TabStorage } from "../driver/cdp/tab-storage.js";
import type { ContextSettings } from "../driver/driver.js";
import type { Attachment } from "../live/attach.js";
import { holdsItems, type SessionTab } from "../live/tabs.js";
import { webOrigin } from "../session/storage-key.js";
import { watchPage } from "./page-probe.js";
import { mayFollow, redirectTarget } from "./redirects.js";
import type { ProbeContext, ProbeRunner } from "./runner.js";

/** A hidden page has no window to give it a size. */
const VIEWPORT = { width: 1280, height: 720 };

/** One browser context, as probes use it. */
export interface Prober extends Pick<Attachment, "connection" | "pages"> {
  context: ContextSettings;
  tabs(): Promise<SessionTab[]>;
}

/** Probes in hidden pages of a live browser. They save nothing: the caller reads the jar afterwards. */
export function liveRunners(prober: Prober): Record<Probe["kind"], ProbeRunner> {
  return {
    http: answering((probe, context) => inHiddenPage(prober, (page) => ask(page, probe, context))),
    browser: answering(async (probe, { beforeRequest, timeoutMs }) => {
      await beforeRequest();
      return visiting(prober, probe.url, (visit) => watchPage(visit, probe, timeoutMs));
    }),
  };
}

/** Loads a page unseen, as if in the session's tab on that origin, which then gets its sessionStorage writes. */
async function visiting<T>(prober: Prober, url: string, work: (visit: LoadedPage) => Promise<T>): Promise<T> {
  const near = (await prober.tabs()).filter((tab) => webOrigin(tab.url) === webOrigin(url));
  const tab = near.find(holdsItems);
  const before = tab?.storage.parts() ?? [];
  const storage = new TabStorage(before);
  try {
    return await inHiddenPage(prober, async (page) => {
      const visit = await loadPage(prober.connection, page, url, storage);
      return work(visit).finally(visit.end);
    });
  } finally {
    await tab?.storage.apply(before, storage.parts());
  }
}

async function inHiddenPage<T>(prober: Prober, work: (page: CdpSession) => Promise<T>): Promise<T> {
  const { userAgent } = await prober.connection.send("Browser.getVersion");
  const { session, close } = await prober.pages.open("hidden");
  try {
    await emulate(session, { viewport: VIEWPORT, ...prober.context }, userAgent);
    return await work(session);
  } finally {
    await close();
  }
}

async function ask(page: CdpSession, probe: Probe, context: ProbeContext): ReturnType<ProbeRunner> {
  const send = await requester(page);
  let url = new URL(probe.url);
  for (let hops = 0; ; hops++) {
    await context.beforeRequest();
    const reply = await send(url, probe.method, context.timeoutMs);
    if (typeof reply === "string")
      return { failure: `The site${context.proxy ? " or the proxy" : ""} could not be reached (${reply}).` };
    const { status, headers } = reply;
    const next = redirectTarget(status, headers.location, url);
    if (!next || !mayFollow(url, next, hops)) {
      const body = readsBody(probe) && !next ? await reply.read() : undefined;
      return { status, headers, redirectedTo: next?.href ?? (hops > 0 ? url.href : undefined), ...body };
    }
    url = next;
  }
}

/** Trouble in the browser says nothing about the login. */
function answering(run: ProbeRunner): ProbeRunner {
  return (probe, context) =>
    run(probe, context).catch((error: unknown) => {
      if (hasCode(error, "timeout"))
        return { failure: `The site gave no answer in ${context.timeoutMs} ms.` };
      if (hasCode(error, "browser_disconnected")) return { failure: "The browser had closed." };
      if (hasCode(error, "browser_error")) return { failure: "The browser could not load the probe." };
      throw error;
    });
}
