import type { AppContext } from "../app/context.js";
import { ignoreCodes, PspError } from "../base/errors.js";
import { defined } from "../base/json.js";
import type { Report, Reported } from "../base/report.js";
import { isSameFolder } from "../browsers/profile-files.js";
import type { ChosenProfile } from "../browsers/profiles/choose.js";
import {
  readPreferences,
  readSessionStore,
  readWorkers,
  type SessionStore,
} from "../browsers/profiles/firefox-files.js";
import { connectBidi } from "../driver/bidi/connect.js";
import type { BidiConnection } from "../driver/bidi/connection.js";
import { chooseContainer, containerNotices, DEFAULT_CONTAINER } from "../driver/bidi/containers.js";
import { bidiDriver } from "../driver/bidi/driver.js";
import { advertisedEndpoint, readContainers, storedKeys } from "../driver/bidi/profile-folder.js";
import type { ContextSettings, Driver } from "../driver/driver.js";
import type { PSPSession } from "../session/schema.js";
import { siteScope } from "../session/scope.js";
import { webOrigin } from "../session/storage-key.js";
import type { TaskOptions } from "../system/task.js";
import type { Captured } from "../transfer/capture.js";
import { type CaptureOptions, finishCapture, namedOrigins, readDriver } from "../transfer/capture-session.js";
import { staleCopyNotice } from "./advice.js";
import { withCopy } from "./firefox-copy.js";
import { addSessionCookies, addWorkers, type Selection, storedTabs } from "./firefox-stored.js";

export type FirefoxProfile = Pick<ChosenProfile, "path" | "name" | "open" | "container">;

type Preference = (name: string) => string | undefined;

/** Reads the running Firefox if it lets PSP in, and otherwise a private copy of its profile. */
export async function captureFirefoxProfile(
  profile: FirefoxProfile,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const connection = await connectLive(profile, options).catch(ignoreCodes("browser_busy"));
  if (!connection) return captureCopy(profile, options, app);
  const driver = await bidiDriver(connection, profile.container);
  try {
    const captured = await readDriver(driver, options);
    await noteUnloadedTabs(captured, profile, options);
    captured.info.source = { ...captured.info.source, profileName: profile.name };
    return finishCapture(captured, options);
  } finally {
    await driver.close();
  }
}

/** BiDi does not list a tab that Firefox has put to sleep, or has not loaded since it started. */
async function noteUnloadedTabs(
  { state, report }: Captured,
  profile: FirefoxProfile,
  options: CaptureOptions,
): Promise<void> {
  const store = await readSessionStore(profile.path, true);
  const saved = store ? storedTabs(store, await select(profile, options)) : [];
  const shown = new Set(state.tabs.map(({ url }) => webOrigin(url)));
  const origins = new Set(
    saved
      .filter(({ url, sessionStorage }) => sessionStorage.length > 0 && !shown.has(webOrigin(url)))
      .map(({ url }) => webOrigin(url)),
  );
  if (origins.size === 0) return;
  const message = `Firefox may have tabs that are not loaded, whose sessionStorage was not read, on ${[...origins].join(", ")}. Show those tabs and capture again.`;
  report.notices.push({ code: "tabs_incomplete", message });
}

/** A driver on the Firefox that has this profile open. PSP never writes into a profile's files. */
export async function openFirefoxProfile(profile: FirefoxProfile, options: TaskOptions): Promise<Driver> {
  const connection = await connectLive(profile, options);
  if (connection) return bidiDriver(connection, profile.container);
  throw new PspError(
    "browser_unreachable",
    profile.open
      ? `Firefox has the profile "${profile.name}" open, but was not started with remote control.`
      : `Firefox is not running with the profile "${profile.name}".`,
    `${profile.open ? "Quit Firefox, start" : "Start"} it with \`firefox --profile "${profile.path}" --remote-debugging-port 9222\`, and run this again.`,
  );
}

/** Undefined when no Firefox offers BiDi for this profile. */
async function connectLive(
  { path, open }: FirefoxProfile,
  { signal }: TaskOptions,
): Promise<BidiConnection | undefined> {
  const url = open ? await advertisedEndpoint(path) : undefined;
  if (!url) return undefined;
  const connection = await connectBidi(url, { signal }).catch(ignoreCodes("browser_unreachable"));
  if (!connection) return undefined;
  // After a crash the file stays, and its port may since have gone to a Firefox with another profile.
  if (isSameFolder(path, connection.profileFolder)) return connection;
  await connection.close();
  return undefined;
}

async function captureCopy(
  profile: FirefoxProfile,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const { path, open } = profile;
  const wanted = await select(profile, options);
  const [store, keys = []] = await Promise.all([readSessionStore(path, open), storedKeys(path)]);
  const [workers, preference] = [readWorkers(path), readPreferences(path)];
  const captured = await withCopy(path, wanted, options, app, async ({ connection, losses, sameVersion }) => {
    const driver = await bidiDriver({ ...connection, atRest: true }, String(wanted.container));
    const { state, context, coverage, report } = await readDriver(driver, options);
    // The copy has no trace of the other containers but their cookies, so it cannot say which are in use.
    const inUse = [...keys.map(({ container }) => container), ...containersIn(store)];
    report.notices = report.notices.filter(({ code }) => code !== "other_contexts");
    if (wanted.container === 0) report.notices.push(...(await containerNotices(connection, inUse)));
    report.losses.push(...losses);
    if (losses.length > 0) coverage.storage = [];
    return { state, coverage, report, context: ownContext(context, preference, sameVersion) };
  });

  addWorkers(captured.state, workers, wanted, captured.report);
  addSessionStore(captured, store, wanted, preference);
  if (open) captured.report.notices.push(staleCopyNotice({ browser: "firefox" }));
  const source = { type: "firefox", captureMethod: "profile-copy", profileName: profile.name } as const;
  return finishCapture({ ...captured, info: { source } }, options);
}

async function select(
  { path, container = DEFAULT_CONTAINER }: FirefoxProfile,
  options: CaptureOptions,
): Promise<Selection> {
  const containers = [{ id: DEFAULT_CONTAINER, number: 0 }, ...(await readContainers(path))];
  const scope = siteScope(options.sites);
  const origins = namedOrigins(options);
  return {
    container: chooseContainer(containers, container).number,
    scope,
    hasKey: (key) => scope.hasKey(key) && (origins?.includes(key.origin) ?? true),
  };
}

function containersIn(store: SessionStore | undefined): number[] {
  const holders = [
    ...(store?.cookies.map(({ originAttributes }) => originAttributes) ?? []),
    ...(store?.windows.flatMap(({ tabs }) => tabs) ?? []),
  ];
  return holders.map(({ userContextId }) => userContextId);
}

function addSessionStore(
  { state, coverage, report }: Captured,
  store: SessionStore | undefined,
  wanted: Selection,
  preference: Preference,
): void {
  const withheld = (preference("browser.sessionstore.privacy_level") ?? "0") !== "0";
  coverage.cookies = store !== undefined && !withheld;
  coverage.tabs = false;
  if (!coverage.cookies) reportNoStore(report, withheld);
  if (!store) return;
  addSessionCookies(state, store, wanted, report);
  state.tabs = storedTabs(store, wanted);
  if (state.tabs.length === 0) return;
  const message =
    "Firefox saves an origin's sessionStorage in its profile only while it is under 2 KB, so a larger one is missing. A Firefox started with --remote-debugging-port gives all of it.";
  report.notices.push({ code: "tabs_incomplete", message });
}

function reportNoStore(report: Report, withheld: boolean): void {
  report.losses.push({
    code: "not_captured",
    subject: "session cookies and sessionStorage",
    reason: withheld
      ? "Firefox is set to keep them out of its session store (browser.sessionstore.privacy_level)."
      : "They are kept only in Firefox's session store, and this profile has none that can be read.",
    fix: "Start Firefox with --remote-debugging-port 9222, log in, and capture while it runs.",
  });
}

/** The copy runs headless and without the person's preferences, so most of what it says of itself is not theirs. */
function ownContext(copy: ContextSettings, preference: Preference, sameVersion: boolean): ContextSettings {
  const disguised = preference("privacy.resistFingerprinting") === "true";
  return defined({
    userAgent:
      preference("general.useragent.override") ?? (sameVersion && !disguised ? copy.userAgent : undefined),
    locale: preference("intl.accept_languages")?.split(",")[0]?.trim() || undefined,
    timezoneId: disguised ? undefined : copy.timezoneId,
    permissions: copy.permissions,
  });
}
