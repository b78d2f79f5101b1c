import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import type { BrowserName } from "../catalog.js";
import { isRunning, lockOwner, namesIn, objectAt, settingsIn } from "../profile-files.js";
import type { BrowserProfile, DataFolder } from "./profile.js";

const USUAL_FOLDER = /^(Default|Profile \d+)$/;
const SIGNS_OF_A_PROFILE = ["Preferences", "Cookies", "Network/Cookies", "Local Storage"];

/** The profiles in a user data folder. */
export function chromiumProfiles(browser: BrowserName, data: DataFolder): BrowserProfile[] {
  const state = objectAt(settingsIn(join(data.path, "Local State")), "profile");
  // The browser writes its list some seconds after it makes a profile.
  const folders = namesIn(data.path).filter(
    (folder) =>
      (Object.hasOwn(objectAt(state, "info_cache"), folder) || USUAL_FOLDER.test(folder)) &&
      isProfileFolder(join(data.path, folder)),
  );
  return folders.map((folder) => describe(browser, data, folder, state));
}

/** The profile at `path`, or all of them if that is a user data folder. */
export function chromiumProfilesAt(browser: BrowserName, path: string): BrowserProfile[] {
  const inside = chromiumProfiles(browser, { path });
  if (inside.length > 0 || !isProfileFolder(path)) return inside;
  const state = objectAt(settingsIn(join(dirname(path), "Local State")), "profile");
  return [describe(browser, { path: dirname(path) }, basename(path), state)];
}

/** Whether a browser is running on this user data folder, with whichever of its profiles. */
export function isInUse({ path, packaging }: DataFolder): boolean {
  // Windows removes this file when the process that holds it ends.
  if (existsSync(join(path, "lockfile"))) return true;
  const owner = lockOwner(join(path, "SingletonLock"));
  if (!owner) return false;
  // The id of a process in a Flatpak or on another host cannot be checked from here.
  return packaging === "flatpak" || owner.host !== hostname() || isRunning(owner.pid);
}

function isProfileFolder(path: string): boolean {
  return SIGNS_OF_A_PROFILE.some((name) => existsSync(join(path, name)));
}

function describe(
  browser: BrowserName,
  data: DataFolder,
  folder: string,
  state: Record<string, unknown>,
): BrowserProfile {
  const { name } = objectAt(state, "info_cache", folder);
  const lastUsed = folder === (state.last_used || "Default");
  const active = Array.isArray(state.last_active_profiles) ? state.last_active_profiles : [];
  return {
    browser,
    folder,
    name: typeof name === "string" && name ? name : folder,
    path: join(data.path, folder),
    open: isInUse(data) && (lastUsed || active.length === 0 || active.includes(folder)),
    lastUsed,
    packaging: data.packaging,
  };
}
