import { hasCode } from "../../base/errors.js";
import type { Notice } from "../../base/report.js";
import type { Driver } from "../../driver/driver.js";
import { NEUTRAL_KEY } from "../../driver/stub-route.js";

// A launcher may switch storage partitioning off, as Playwright does in Chromium.

/** Whether the browser partitions storage, tested on an origin of no real site. Undefined if the test fails. */
export async function testPartitioning(driver: Driver): Promise<boolean | undefined> {
  const page = await driver.openStubPage();
  try {
    return (await page.visit({ ...NEUTRAL_KEY, topLevelSite: "https://psp-top.invalid" })) !== undefined;
  } catch (error) {
    if (hasCode(error, "browser_error", "timeout")) return undefined;
    throw error;
  } finally {
    await page.close();
  }
}

/** The same answer from Chromium's command line, which is much faster than the test. */
export function launchedWithPartitioning(args: readonly string[]): boolean {
  return !args.some((arg) => /^--disable-features=.*\bThirdPartyStoragePartitioning\b/.test(arg));
}

export function partitioningNotices(apart: boolean | undefined): Notice[] {
  const message =
    "This browser was launched with storage partitioning off. A third-party frame shares its origin's own storage here, and partitioned storage cannot be restored.";
  return apart === false ? [{ code: "launcher_setting", message }] : [];
}
