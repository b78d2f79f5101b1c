import { ignoreCodes } from "../../base/errors.js";
import type { Notice } from "../../base/report.js";
import type { Driver } from "../../driver/driver.js";
import { NEUTRAL_KEY } from "../../driver/stub-route.js";

// A launcher may switch storage partitioning off, as Playwright does in Chromium.
const SWITCHED_OFF = /^--disable-features=.*\bThirdPartyStoragePartitioning\b/;

/**
 * Adds a notice to the driver if partitioning is off, and gives the question for others to ask. Chromium's
 * command line answers it much faster than a test. The answer is undefined if the test fails.
 */
export function withPartitioning(
  base: Driver,
  launchArgs?: readonly string[],
): { driver: Driver; isPartitioned(): Promise<boolean | undefined> } {
  let answer: Promise<boolean | undefined> | undefined =
    launchArgs && Promise.resolve(!launchArgs.some((arg) => SWITCHED_OFF.test(arg)));
  const isPartitioned = (): Promise<boolean | undefined> => (answer ??= testPartitioning(base));
  const describe: Driver["describe"] = async () => {
    const [info, partitioned] = await Promise.all([base.describe(), isPartitioned()]);
    return { ...info, notices: [...info.notices, ...partitioningNotices(partitioned)] };
  };
  return { driver: { ...base, describe }, isPartitioned };
}

/** Tested on an origin of no real site. */
async function testPartitioning(driver: Driver): Promise<boolean | undefined> {
  const page = await driver.openStubPage();
  return page
    .visit({ ...NEUTRAL_KEY, topLevelSite: "https://psp-top.invalid" })
    .then((frame) => frame !== undefined, ignoreCodes("browser_error", "timeout"))
    .finally(() => page.close());
}

export function partitioningNotices(partitioned: boolean | undefined): Notice[] {
  const message =
    "This browser was launched with storage partitioning off. A third-party frame shares its origin's own storage here, and partitioned storage cannot be restored.";
  return partitioned === false ? [{ code: "launcher_setting", message }] : [];
}
