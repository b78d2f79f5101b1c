import type { AcquiredBrowser, AcquireOptions } from "../operations/acquire-browser.js";
import { appContext, warn } from "./context.js";

/**
 * A browser for a job: the host's, when a bridge is configured, and otherwise a local one. It never falls
 * back from the one to the other, but throws `host_browser_bridge_unavailable` with the fix.
 * @example
 * await using browser = await acquireBrowser({ profile: "work" });
 * const page = await (await browser.context()).newPage();
 * await page.goto("https://example.com");
 */
export async function acquireBrowser(options: AcquireOptions = {}): Promise<AcquiredBrowser> {
  const say = (line: string): void => void process.stderr.write(`${line}\n`);
  const { acquireBrowser: acquire } = await import("../operations/acquire-browser.js");
  return acquire({ onNotice: warn, ...options }, { ...appContext(), say });
}
