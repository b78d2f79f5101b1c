import type { AppContext } from "../app/context.js";
import { badUsage } from "../base/errors.js";
import type { Reported } from "../base/report.js";
import { type ChosenProfile, chooseProfile } from "../browsers/profiles/choose.js";
import { profileBrowser } from "../browsers/profiles/discover.js";
import type { ProfileBrowser } from "../browsers/profiles/profile.js";
import type { ProfileTarget } from "../contract/target.js";
import type { Driver } from "../driver/driver.js";
import type { PSPSession } from "../session/schema.js";
import type { TaskOptions } from "../system/task.js";
import type { CaptureOptions } from "../transfer/capture-session.js";
import { captureChromiumProfile, openChromiumProfile } from "./chromium.js";
import { captureFirefoxProfile, openFirefoxProfile } from "./firefox.js";
import { captureSafari } from "./safari.js";

/** Captures a profile of an installed browser, open or closed, and leaves its files as they are. */
export async function captureProfile(
  target: ProfileTarget,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const browser = profileBrowser(target.browser);
  const profile = await profileOf(browser, target, app);
  if (browser === "safari") return captureSafari(profile, options);
  if (browser === "firefox") return captureFirefoxProfile(profile, options, app);
  return captureChromiumProfile(browser, profile, options, app);
}

/** A driver on the open browser that holds a profile. The caller closes it. */
export async function openProfile(
  target: ProfileTarget,
  options: TaskOptions,
  app: AppContext,
): Promise<Driver> {
  const browser = profileBrowser(target.browser);
  if (browser === "safari") {
    throw badUsage(
      "Safari lets no other program write to it.",
      "Restore into Chrome, Chromium, Edge, Brave or Firefox.",
    );
  }
  const profile = await profileOf(browser, target, app);
  return browser === "firefox" ? openFirefoxProfile(profile, options) : openChromiumProfile(profile, options);
}

/** A container may be named by itself, or after the profile as `PROFILE#CONTAINER`. */
async function profileOf(
  browser: ProfileBrowser,
  target: ProfileTarget,
  app: AppContext,
): Promise<ChosenProfile> {
  const profile = await chooseProfile(browser, target.profile, app.settings);
  return { ...profile, container: target.container ?? profile.container };
}
