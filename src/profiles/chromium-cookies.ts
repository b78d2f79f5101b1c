import type { PspError } from "../base/errors.js";
import type { Loss } from "../base/report.js";
import { listed, plural } from "../base/words.js";
import type { LaunchOptions } from "../browsers/options.js";
import { COOKIE_FILES, narrowCookies, type StoredCookie } from "../browsers/profiles/chromium-cookies.js";
import type { ChromiumCopy } from "../browsers/profiles/chromium-copy.js";
import { type BrowserProfile, titleOf } from "../browsers/profiles/profile.js";
import { sqliteFiles } from "../browsers/profiles/sqlite.js";
import type { Driver } from "../driver/driver.js";
import { cookieHost, cookieLabel, cookieProblem, isCookieExpired } from "../session/cookies.js";
import type { PSPCookie } from "../session/schema.js";
import type { Scope } from "../session/scope.js";
import { unlessAborted, withDeadline } from "../system/deadline.js";
import type { TaskOptions } from "../system/task.js";
import { undecryptableError } from "./advice.js";
import { repeatProgress } from "./waiting.js";

// A browser drops the cookies that it cannot decrypt, and says nothing. So its list is compared with its file.

const KEYRING_MS = 20_000;
const HOSTS_NAMED = 3;
const UNLOCK = "Unlock your keyring, and run this from your desktop session.";

type KeySource = Pick<LaunchOptions, "passwordStore" | "args">;

/** The cookies that the copy's browser must come up with. Throws `cookies_undecryptable` if it cannot. */
export async function expectedCookies(
  profile: BrowserProfile,
  copy: Pick<ChromiumCopy, "profile" | "skipped">,
  scope: Scope,
): Promise<StoredCookie[]> {
  const title = titleOf(profile.browser);
  const files = COOKIE_FILES.flatMap(sqliteFiles);
  const missed = copy.skipped.find(({ path, reason }) => files.includes(path) && reason !== "vanished");
  if (missed?.reason === "link")
    throw undecryptableError(profile, "The profile's cookies are behind a link, which PSP does not follow.");
  if (missed) {
    const fix = `Quit ${title}, with any of it that runs in the background, and try again.`;
    throw undecryptableError(profile, "The profile's cookies are in a file that is locked.", fix);
  }
  const stored = (await narrowCookies(copy.profile, scope)).filter(({ cookie }) => !isCookieExpired(cookie));
  const bound = stored.filter(({ scheme }) => scheme === "v20");
  if (bound.length === 0) return stored;
  throw undecryptableError(
    profile,
    `${title} guards ${summary(bound)} with App-Bound Encryption, which no copy can open.`,
  );
}

/** Where the browser should look for its key, the likeliest first. */
export function keySources(stored: StoredCookie[], platform: NodeJS.Platform): KeySource[] {
  const [system, basic] = [{ passwordStore: "system" }, { passwordStore: "basic" }] as const;
  if (platform === "win32") return [system];
  // Automation tools on macOS write their profiles with a stand-in for the Keychain.
  if (platform === "darwin") return stored.length > 0 ? [system, basic] : [basic];
  // On Linux, v10 is the built-in key. Outside a desktop session the browser may not think of the keyring.
  if (stored.every(({ scheme }) => scheme === "v10" || scheme === "")) return [basic];
  return [system, { ...system, args: ["--password-store=gnome-libsecret"] }];
}

/** The browser's cookies. It gives none until the keyring has answered, which a locked one may never do. */
export function readBrowserCookies(
  driver: Driver,
  profile: BrowserProfile,
  losses: Loss[],
  options: TaskOptions,
): Promise<PSPCookie[]> {
  const title = titleOf(profile.browser);
  const noKey = (): Error =>
    undecryptableError(
      profile,
      `The keyring did not give ${title} the key to its cookies within ${KEYRING_MS / 1000} s.`,
      UNLOCK,
    );
  const jar = unlessAborted(withDeadline(driver.getCookies(losses), KEYRING_MS, noKey), options.signal);
  return repeatProgress(`Waiting for ${title} to unlock its cookies`, options, jar);
}

/** An error if the jar lacks a stored cookie. One that is no longer valid is only added to `losses`. */
export function decryptionFailure(
  profile: BrowserProfile,
  stored: StoredCookie[],
  jar: PSPCookie[],
  losses: Loss[],
): PspError | undefined {
  const id = ({ domain, path, name, partitionKey }: PSPCookie): string =>
    JSON.stringify([domain, path, name, partitionKey]);
  const present = new Set(jar.map(id));
  const missing = stored.filter(({ cookie }) => !present.has(id(cookie)) && !isCookieExpired(cookie));
  const lost = missing.filter(({ cookie }) => {
    const reason = cookieProblem(cookie);
    if (reason) losses.push({ code: "cookie_invalid", subject: cookieLabel(cookie), reason });
    return !reason;
  });
  if (lost.length === 0) return undefined;
  const others = lost.length < stored.length ? " If you need only other sites, name them with --site." : "";
  const message = `A copy of this ${titleOf(profile.browser)} profile could not decrypt ${summary(lost)}.`;
  return undecryptableError(profile, message, UNLOCK + others);
}

function summary(cookies: StoredCookie[]): string {
  const hosts = [...new Set(cookies.map(({ cookie }) => cookieHost(cookie)))];
  const more = hosts.length > HOSTS_NAMED ? [plural(hosts.length - HOSTS_NAMED, "more host")] : [];
  return `${plural(cookies.length, "cookie")} (of ${listed([...hosts.slice(0, HOSTS_NAMED), ...more])})`;
}
