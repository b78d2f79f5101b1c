import { once } from "node:events";
import type { AppContext } from "../app/context.js";
import { inBrowser, type LiveBrowser } from "../checkout/browser-session.js";
import { Checkout } from "../checkout/checkout.js";
import type { UseOptions } from "../checkout/options.js";
import { listenGateway } from "../gateway/listen.js";
import { checkPageUrl, sitePage } from "../named/site-page.js";

export interface OpenOptions extends UseOptions {
  url?: string;
  /** Called once the window shows the site. `url` is the browser's CDP endpoint, and a credential. */
  onReady?: (ready: { name: string; url: string }) => void;
}

/** Shows a session in a window until the person closes it or the signal aborts, and then writes back. */
export async function openWindow(name: string, options: OpenOptions, app: AppContext): Promise<void> {
  const { signal, onProgress } = options;
  checkPageUrl(options.url);
  const jars = inBrowser({ headless: false, signal, onProgress }, app);
  const checkout = await Checkout.start(name, jars, { ...options, purpose: "open" }, app);
  const { leased, live } = checkout;
  try {
    const url = options.url ?? (live.report.moved.tabs > 0 ? undefined : sitePage(leased.stored));
    if (url) await show(live, url);
    const { cdpUrl } = await listenGateway({ browser: live.browser });
    options.onReady?.({ name: leased.stored.record.name, url: cdpUrl });
    const stop = AbortSignal.any([checkout.signal, ...(signal ? [signal] : [])]);
    if (!stop.aborted) await Promise.race([live.windowsClosed(), once(stop, "abort")]);
  } finally {
    await checkout.finish();
  }
}

/** The first tab is used, since it is blank or holds the session's sessionStorage. */
export async function show({ browser, traffic }: LiveBrowser, url: string): Promise<void> {
  const connection = await browser.connect();
  try {
    const [first] = traffic.tabs();
    if (first) await (await connection.attach(first)).send("Page.navigate", { url });
    else await connection.send("Target.createTarget", { url });
  } finally {
    await connection.close();
  }
}
