import { PspError } from "../base/errors.js";
import type { Notice } from "../base/report.js";
import { type BrowserProfile, titleOf } from "../browsers/profiles/profile.js";

/** How a person turns on consent mode, in which the browser asks before each connection. */
export function consentSteps({ browser, name }: BrowserProfile): string {
  const page = `${browser === "edge" || browser === "brave" ? browser : "chrome"}://inspect/#remote-debugging`;
  return `open ${titleOf(browser)} (144 or newer) in the profile ${JSON.stringify(name)}, go to ${page}, turn on "Allow remote debugging for this browser instance", run this command again and click Allow`;
}

/** `first` is a remedy to try before the two that always work. */
export function undecryptableError(profile: BrowserProfile, message: string, first?: string): PspError {
  return new PspError(
    "cookies_undecryptable",
    `${message} A session without them would be logged out, so none was saved.`,
    `${first ? `${first} Or use` : "Use"} consent mode: ${consentSteps(profile)}. Or log in afresh with \`psp login NAME URL\`.`,
  );
}

export function staleCopyNotice({ browser }: Pick<BrowserProfile, "browser">): Notice {
  return {
    code: "profile_may_lag",
    message: `${titleOf(browser)} is open, and its files may lack the last half minute. If you have only just logged in, wait that long or quit it, and capture again.`,
  };
}
