import { PspError } from "../../base/errors.js";
import type { Reported } from "../../base/report.js";
import { type ChosenProfile, chooseProfile } from "../../browsers/profiles/choose.js";
import { profileBrowser } from "../../browsers/profiles/discover.js";
import type { ProfileBrowser } from "../../browsers/profiles/profile.js";
import type { Driver } from "../../driver/driver.js";
import type { PSPSession } from "../../session/schema.js";
import type { CaptureOptions } from "../capture-driver.js";
import type { Host, TaskOptions } from "../options.js";
import type { ProfileTarget } from "../target.js";
import { captureChromiumProfile, openChromiumProfile } from "./chromium.js";
import { captureFirefoxProfile, openFirefoxProfile } from "./firefox.js";
import { captureSafari } from "./safari.js";

/** Captures a profile of an installed browser, open or closed, and leaves its files as they are. */
export async function captureProfile(
  target: ProfileTarget,
  options: CaptureOptions,
  host: Host,
): Promise<Reported<PSPSession>> {
  const browser = profileBrowser(target.browser);
  const profile = await profileOf(browser, target, host);
  if (browser === "safari") return captureSafari(profile, options);
  if (browser === "firefox") return captureFirefoxProfile(profile, options, host);
  return captureChromiumProfile(browser, profile, options, host);
}

/** A driver on the open browser that holds a profile. The caller closes it. */
export async function openProfile(target: ProfileTarget, options: TaskOptions, host: Host): Promise<Driver> {
  const browser = profileBrowser(target.browser);
  if (browser === "safari") {
    throw new PspError(
      "bad_usage",
      "Safari lets no other program write to it.",
      "Restore into Chrome, Chromium, Edge, Brave or Firefox.",
    );
  }
  const profile = await profileOf(browser, target, host);
  return browser === "firefox" ? openFirefoxProfile(profile, options) : openChromiumProfile(profile, options);
}

/** A container may be named by itself, or after the profile as `PROFILE#CONTAINER`. */
async function profileOf(browser: ProfileBrowser, target: ProfileTarget, host: Host): Promise<ChosenProfile> {
  const profile = await chooseProfile(browser, target.profile, host.settings);
  return { ...profile, container: target.container ?? profile.container };
}
