import type { AcquiredBrowser, AcquireOptions } from "../operations/job/acquire.js";
import { host, warn } from "./host.js";

/**
 * A browser for a job: the host's, when a bridge is configured, and otherwise a local one. It never falls
 * back from the one to the other, but throws `host_browser_bridge_unavailable` with the fix.
 */
export async function acquireBrowser(options: AcquireOptions = {}): Promise<AcquiredBrowser> {
  const say = (line: string): void => void process.stderr.write(`${line}\n`);
  const { acquireBrowser: acquire } = await import("../operations/job/acquire.js");
  return acquire({ onNotice: warn, ...options }, { ...host(), say });
}
