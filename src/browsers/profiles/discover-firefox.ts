import { closeSync, existsSync, openSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { hasCode, messageOf, PspError } from "../../base/errors.js";
import { isRunning, lockOwner, namesIn, textOf } from "../profile-files.js";
import { copyProfile } from "./copy.js";
import type { BrowserProfile, DataFolder } from "./profile.js";
import { sqliteFiles, withDatabase } from "./sqlite.js";

const SIGNS_OF_A_PROFILE = ["prefs.js", "cookies.sqlite"];

/** The profiles that profiles.ini names, and those that since Firefox 138 only a profile group may name. */
export async function firefoxProfiles(data: DataFolder): Promise<BrowserProfile[]> {
  const sections = parseIni(textOf(join(data.path, "profiles.ini")) ?? "");
  const locate = (path = ""): string => resolve(data.path, path.replaceAll("\\", "/"));
  const listed = sections.filter(({ title, values }) => title.startsWith("Profile") && values.Path);
  const names = new Map(listed.map(({ values }) => [locate(values.Path), values.Name]));
  for (const { path, name } of await groupedProfiles(join(data.path, "Profile Groups")))
    names.set(locate(path), name);

  const paths = [...names.keys()].filter(isProfileFolder);
  // An installation's own choice outranks the mark that older versions used.
  const defaults = [
    ...sections.filter(({ title }) => title.startsWith("Install")).map(({ values }) => values.Default),
    ...listed.filter(({ values }) => values.Default === "1").map(({ values }) => values.Path),
  ];
  const lastUsed = defaults.map((path) => locate(path)).find((path) => paths.includes(path));
  return paths.map((path) => describe(path, names.get(path), path === lastUsed, data.packaging));
}

/** The profile at `path`, or all of them if that is the folder with profiles.ini. */
export async function firefoxProfilesAt(path: string): Promise<BrowserProfile[]> {
  return isProfileFolder(path) ? [describe(path, undefined, true)] : firefoxProfiles({ path });
}

function isProfileFolder(path: string): boolean {
  return SIGNS_OF_A_PROFILE.some((name) => existsSync(join(path, name)));
}

function describe(
  path: string,
  name: string | undefined,
  lastUsed: boolean,
  packaging?: DataFolder["packaging"],
): BrowserProfile {
  const folder = basename(path);
  const open = isOpen(path, packaging);
  return { browser: "firefox", folder, name: name || folder, path, open, lastUsed, packaging };
}

function isOpen(path: string, packaging: DataFolder["packaging"]): boolean {
  const has = (name: string): boolean => existsSync(join(path, name));
  const owner = lockOwner(join(path, "lock"));
  if (owner) return packaging === "flatpak" || isRunning(owner.pid);
  if (has("parent.lock")) return isHeld(join(path, "parent.lock"));
  // Node cannot see the lock that macOS uses. Firefox swaps these two files as it starts and quits.
  return has("sessionstore-backups/recovery.jsonlz4") && !has("sessionstore.jsonlz4");
}

/** On Windows, a running Firefox shares its lock file with nobody. */
function isHeld(file: string): boolean {
  try {
    closeSync(openSync(file, "r"));
    return false;
  } catch (error) {
    return hasCode(error, "EBUSY", "EPERM");
  }
}

function parseIni(text: string): { title: string; values: Record<string, string | undefined> }[] {
  return [...text.matchAll(/^\[(.+)\]((?:\r?\n(?!\[).*)*)/gm)].map(([, title = "", body = ""]) => ({
    title,
    values: Object.fromEntries([...body.matchAll(/^(\w+)=(.*)$/gm)].map(([, key, value]) => [key, value])),
  }));
}

async function groupedProfiles(folder: string): Promise<{ path: string; name: string }[]> {
  const groups = namesIn(folder).filter((name) => name.endsWith(".sqlite"));
  if (groups.length === 0) return [];
  await using copy = await copyProfile({}, { from: folder, allow: groups.flatMap(sqliteFiles) });
  const found = [];
  for (const group of groups) {
    const rows = await withDatabase(join(copy.path, group), (query) =>
      query("PRAGMA table_info(Profiles)").length > 0 ? query("SELECT path, name FROM Profiles") : [],
    ).catch((cause: unknown) => {
      throw new PspError(
        "profile_unreadable",
        `Could not read Firefox's list of profiles in ${join(folder, group)}: ${messageOf(cause)}.`,
        "Give --profile the path that about:support shows.",
        { cause },
      );
    });
    found.push(...rows.map(({ path, name }) => ({ path: String(path), name: String(name) })));
  }
  return found;
}
