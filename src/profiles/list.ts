import type { AppContext } from "../app/context.js";
import { defined } from "../base/json.js";
import { absentBrowser, isInstalled } from "../browsers/profiles/choose.js";
import { allProfiles, profileBrowser, profilesOf } from "../browsers/profiles/discover.js";
import type { BrowserProfile } from "../browsers/profiles/profile.js";

/** The browser profiles on this machine. Throws `browser_not_found` for a named browser that is not here. */
export async function listProfiles(
  options: { browser?: string },
  { settings }: AppContext,
): Promise<BrowserProfile[]> {
  if (options.browser === undefined) return (await allProfiles(settings)).map(defined);
  const browser = profileBrowser(options.browser);
  const profiles = await profilesOf(browser, settings);
  if (profiles.length > 0 || isInstalled(browser, settings)) return profiles.map(defined);
  throw await absentBrowser(browser, undefined, settings);
}
