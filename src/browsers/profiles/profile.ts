import { BROWSER_NAMES, CATALOG } from "../catalog.js";

export const PROFILE_BROWSERS = [...BROWSER_NAMES, "safari"] as const;
export type ProfileBrowser = (typeof PROFILE_BROWSERS)[number];

/**
 * One profile of a browser on this machine.
 * @example const profiles: BrowserProfile[] = await listProfiles({ browser: "chrome" });
 */
export interface BrowserProfile {
  browser: ProfileBrowser;
  /** The name of its folder, such as `Profile 1`. */
  folder: string;
  /** The name that the browser shows. */
  name: string;
  /** Its folder; for Safari, its cookie file. */
  path: string;
  open: boolean;
  /** Whether the browser would open it now. */
  lastUsed: boolean;
  packaging?: "snap" | "flatpak";
}

/** A folder in which one installation of a browser keeps its profiles. */
export interface DataFolder {
  path: string;
  packaging?: BrowserProfile["packaging"];
}

export function titleOf(browser: ProfileBrowser): string {
  return browser === "safari" ? "Safari" : CATALOG[browser].title;
}
