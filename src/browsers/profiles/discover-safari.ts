import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { hasCode } from "../../base/errors.js";
import type { Settings } from "../../system/settings.js";
import type { BrowserProfile } from "./profile.js";

const CONTAINER = "Library/Containers/com.apple.Safari";
const COOKIE_FILE = "Cookies.binarycookies";

export function safariProfiles({ platform, userHome }: Settings): BrowserProfile[] {
  if (platform !== "darwin") return [];
  const library = join(userHome, CONTAINER, "Data/Library");
  // Without Full Disk Access the container shows, but nothing inside it does.
  const main = existsSync(join(userHome, CONTAINER))
    ? join(library, "Cookies", COOKIE_FILE)
    : [join(userHome, "Library/Cookies", COOKIE_FILE)].find(existsSync);
  if (!main) return [];
  const stores = join(library, "WebKit/WebsiteDataStore");
  const open = isSafariRunning();
  const others = storeNames(stores).map((id) => describe(id, join(stores, id, "Cookies", COOKIE_FILE), open));
  return [describe("Default", main, open), ...others.filter(({ path }) => existsSync(path))];
}

/** A cookie file, or a folder that holds one. It may have come from another machine. */
export function safariProfilesAt(path: string): BrowserProfile[] {
  if (!existsSync(path)) return [];
  const file = statSync(path).isDirectory() ? join(path, COOKIE_FILE) : path;
  return [describe(basename(path), file, false)];
}

function describe(folder: string, path: string, open: boolean): BrowserProfile {
  return { browser: "safari", folder, name: folder, path, open, lastUsed: folder === "Default" };
}

function storeNames(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    // A capture explains Full Disk Access; a listing goes on without these.
    if (hasCode(error, "ENOENT", "EPERM", "EACCES")) return [];
    throw error;
  }
}

function isSafariRunning(): boolean {
  return spawnSync("/usr/bin/pgrep", ["-x", "Safari"], { timeout: 5000 }).status === 0;
}
