import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import type { Loss } from "../base/report.js";
import { findBrowser, type InstalledBrowser } from "../browsers/find.js";
import { launchFirefox } from "../browsers/launch-firefox.js";
import { copyProfile, type ProfileCopy } from "../browsers/profiles/copy.js";
import { lastVersion } from "../browsers/profiles/firefox-files.js";
import type { BidiConnection } from "../driver/bidi/connection.js";
import { parseStorageFolder } from "../driver/bidi/origin-attributes.js";
import { keyLabel } from "../session/storage-key.js";
import type { TaskOptions } from "../system/task.js";
import type { Selection } from "./firefox-stored.js";

const STORAGE = "storage/default";

// No passwords, history, extensions or preferences. Without serviceworker.txt no worker exists to run.
const ALLOWED = [
  ...["cookies.sqlite", "permissions.sqlite", "storage.sqlite"].flatMap((name) => [name, `${name}-wal`]),
  "containers.json",
  STORAGE,
];

const OFFLINE_PREFERENCES = {
  "dom.serviceWorkers.enabled": false,
  // Extensions can also be installed for the whole system.
  "extensions.enabledScopes": 1,
  // Offline mode still lets loopback through, so no connection is opened ahead of a stub either.
  "network.http.speculative-parallel-limit": 0,
  "network.proxy.type": 0,
  "places.history.enabled": false,
};

interface OpenCopy {
  connection: BidiConnection;
  /** Files that could not be copied. */
  losses: Loss[];
  /** Whether the Firefox that reads the copy has the major version of the person's own. */
  sameVersion: boolean;
}

/** Runs `read` on an offline Firefox that has a private copy of the profile, and removes both. */
export async function withCopy<T>(
  profile: string,
  wanted: Selection,
  { signal, onProgress }: TaskOptions,
  { settings }: AppContext,
  read: (copy: OpenCopy) => Promise<T>,
): Promise<T> {
  const installed = findBrowser(settings, "firefox");
  const omit = (path: string): boolean => {
    if (!path.startsWith(`${STORAGE}/`)) return false;
    const { key, container } = parseStorageFolder(path.split("/")[2] ?? "") ?? {};
    return !key || container !== wanted.container || !wanted.hasKey(key);
  };
  onProgress?.({ step: "Copying the profile" });
  await using copy = await copyProfile(installed, { from: profile, allow: ALLOWED, omit, signal });
  const losses = skippedLosses(copy, profile);

  onProgress?.({ step: `Starting ${installed.title}` });
  const offline = { headless: true, args: ["--offline"], prefs: OFFLINE_PREFERENCES };
  await using browser = await launchFirefox(
    { ...offline, signal, userDataDir: copy.path, disposable: true },
    settings,
  );
  const { connection } = browser;
  const [own, reader] = [lastVersion(profile), Number.parseInt(connection.browserVersion, 10)];
  if (own !== undefined && own > reader) throw tooNew(own, reader, installed);
  const result = await read({ connection, losses, sameVersion: own === reader });
  // Firefox sets a damaged database aside and goes on without its cookies.
  if (existsSync(join(copy.path, "cookies.sqlite.bak"))) throw unreadableCookies(profile, "is damaged");
  return result;
}

function skippedLosses({ skipped }: ProfileCopy, profile: string): Loss[] {
  // An open Firefox adds and removes journals all the time.
  const missing = skipped.filter(({ reason }) => reason !== "vanished");
  return missing.map(({ path, reason }) => {
    const why = reason === "link" ? "is a link, which PSP does not follow" : "is locked or may not be read";
    if (path.startsWith("cookies.sqlite")) throw unreadableCookies(profile, why);
    const key = parseStorageFolder(path.split("/")[2] ?? "")?.key;
    return {
      code: "storage_unreadable",
      subject: key ? `storage of ${keyLabel(key)}` : `${path} in the profile`,
      reason: `Its file ${why}.`,
      fix: "Close Firefox and capture again.",
    };
  });
}

function unreadableCookies(profile: string, why: string): PspError {
  return new PspError(
    "profile_unreadable",
    `The cookie database of the profile ${profile} ${why}.`,
    "Close Firefox and capture again, or log in afresh with `psp login`.",
  );
}

/** An older Firefox would discard databases that it does not know, and look logged out. */
function tooNew(own: number, reader: number, { executable }: InstalledBrowser): PspError {
  return new PspError(
    "profile_unreadable",
    `The profile was last used by Firefox ${own}, and ${executable} is the older Firefox ${reader}.`,
    "Set PSP_BROWSER_PATH to the Firefox that this profile belongs to.",
  );
}
