import { once } from "node:events";
import { connectCdp } from "../../driver/cdp/connect.js";
import type { Host } from "../options.js";
import { type BrowserJar, browserJars } from "./browser-jar.js";
import { Cycle } from "./cycle.js";
import type { UseOptions } from "./options.js";
import { checkPageUrl, sitePage } from "./site-page.js";

export interface OpenOptions extends UseOptions {
  url?: string;
  /** Called once the window shows the site. `url` is the browser's CDP endpoint. */
  onReady?: (ready: { name: string; url: string }) => void;
}

/** Shows a session in a window until the person closes it or the signal aborts, and then writes back. */
export async function openWindow(name: string, options: OpenOptions, host: Host): Promise<void> {
  const { signal, onProgress } = options;
  checkPageUrl(options.url);
  const jars = browserJars({ headless: false, signal, onProgress }, host);
  const cycle = await Cycle.start(name, jars, { ...options, purpose: "open" }, host);
  const { held, jar } = cycle;
  try {
    const url = options.url ?? (jar.report.moved.tabs > 0 ? undefined : sitePage(held.stored));
    if (url) await show(jar, url);
    options.onReady?.({ name: held.stored.record.name, url: jar.browser.wsUrl });
    const stop = AbortSignal.any([cycle.signal, ...(signal ? [signal] : [])]);
    if (!stop.aborted) await Promise.race([jar.windowsClosed(), once(stop, "abort")]);
  } finally {
    await cycle.finish();
  }
}

/** The first tab is used, since it is blank or holds the session's sessionStorage. */
export async function show({ browser, traffic }: BrowserJar, url: string): Promise<void> {
  const connection = await connectCdp(new URL(browser.wsUrl));
  try {
    const [first] = traffic.tabs();
    if (first) await (await connection.attach(first)).send("Page.navigate", { url });
    else await connection.send("Target.createTarget", { url });
  } finally {
    await connection.close();
  }
}
