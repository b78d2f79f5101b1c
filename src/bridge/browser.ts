import { once } from "node:events";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import { findBrowser } from "../browsers/find.js";
import { HIDE_AUTOMATION, type LaunchedBrowser, launchChromium } from "../browsers/launch-chromium.js";
import type { LaunchOptions } from "../browsers/options.js";
import { chooseProfile } from "../browsers/profiles/choose.js";
import { offeredEndpoint } from "../browsers/profiles/chromium-endpoint.js";
import { titleOf } from "../browsers/profiles/profile.js";
import { FOR_A_PROGRAM, inBrowser } from "../checkout/browser-session.js";
import { Checkout } from "../checkout/checkout.js";
import type { UseOptions } from "../checkout/options.js";
import { connectBrowser, type RunningBrowser } from "../driver/cdp/running-browser.js";
import { CONSENT_MS, KEEPS_IDENTITY } from "../providers/bridge.js";
import { forgetTabs, launchFor } from "../providers/local.js";
import { profileFolder } from "../providers/profile-folder.js";
import type { Settings } from "../system/settings.js";

const SWITCHES = [
  ...FOR_A_PROGRAM,
  HIDE_AUTOMATION,
  // A job's window must keep its pace while the person's other windows cover it.
  "--disable-background-timer-throttling",
  "--disable-backgrounding-occluded-windows",
  "--disable-renderer-backgrounding",
];

export interface BrowserChoice {
  /** A dedicated profile's name. With `dailyChrome`, one of the browser's own profiles. */
  profile?: string;
  /** A stored session to start logged in with, and to write back. */
  session?: string;
  browser?: "chrome" | "chromium" | "edge" | "brave";
  /** Serve the person's own running browser. */
  dailyChrome?: boolean;
}

/** The browser that a bridge serves. */
export interface HostBrowser {
  readonly running: RunningBrowser;
  readonly title: string;
  /** Absent for a temporary profile. */
  readonly profilePath?: string;
  /** A folder that the browser can reach. */
  readonly filesIn: string;
  /** Resolves when it can no longer be served: with the reason, unless the person quit it. */
  readonly ended: Promise<PspError | undefined>;
  /** Writes a session back, and closes a browser that is the bridge's own. */
  close(): Promise<void>;
}

export function checkChoice({ profile, session, dailyChrome }: BrowserChoice, settings: Settings): void {
  if (dailyChrome && session !== undefined)
    throw new PspError("bad_usage", "--daily-chrome and --session do not go together.", "Leave one out.");
  if (dailyChrome) return;
  if (profile !== undefined) profileFolder(profile, settings);
  else if (session === undefined)
    throw new PspError(
      "bad_usage",
      "The bridge needs a profile to keep its logins in.",
      "Name one, as in `psp bridge --profile work`.",
    );
}

export async function openBrowser(
  choice: BrowserChoice,
  options: UseOptions,
  app: AppContext,
): Promise<HostBrowser> {
  if (choice.dailyChrome) return everydayBrowser(choice, options, app);
  const folder = choice.profile === undefined ? undefined : profileFolder(choice.profile, app.settings);
  let profilePath: string | undefined;
  let launched: LaunchedBrowser | undefined;
  const launch = async (asked: LaunchOptions, settings: Settings): Promise<LaunchedBrowser> => {
    if (folder) await forgetTabs(folder);
    profilePath = folder ?? asked.userDataDir;
    launched = await launchChromium(
      { ...asked, browser: choice.browser, userDataDir: profilePath },
      settings,
    );
    return launched;
  };
  const visible = { headless: false, args: SWITCHES, signal: options.signal, launch };
  const hosting = (own: LaunchedBrowser): HostBrowser => ({
    ...{ running: own, title: own.browser.title, profilePath, close: own.close },
    filesIn: own.browser.sharedDir ?? tmpdir(),
    ended: own.exited.then(({ code }) => (code === 0 ? undefined : crashed())),
  });
  if (choice.session === undefined) return hosting(await launchFor({ probes: [] }, visible, app));

  const browsers = inBrowser({ ...visible, keepIdentity: true, ignoreProfile: folder !== undefined }, app);
  const checkout = await Checkout.start(choice.session, browsers, { ...options, purpose: "bridge" }, app);
  options.onNotice?.(KEEPS_IDENTITY);
  const lost = [...new Set(checkout.live.report.losses.map(({ code }) => code))];
  if (lost.length > 0) options.onNotice?.(`Not all of the session could be restored (${lost.join(", ")}).`);
  const browser = hosting(launched as LaunchedBrowser);
  return {
    ...browser,
    // The write-back then says that the lease has gone.
    ended: Promise.race([browser.ended, once(checkout.leased.lease.lost, "abort").then(() => undefined)]),
    close: () => checkout.finish(),
  };
}

async function everydayBrowser(
  choice: BrowserChoice,
  { signal, onNotice }: UseOptions,
  { settings }: AppContext,
): Promise<HostBrowser> {
  const name = choice.browser ?? findBrowser(settings).name;
  const { path, packaging } = await chooseProfile(name, choice.profile, settings);
  const title = titleOf(name);
  const offered = offeredEndpoint({ path: dirname(path), packaging });
  if (!offered) {
    throw new PspError(
      "consent_required",
      `${title} is not running with remote debugging allowed.`,
      `Open ${title}, allow it at chrome://inspect/#remote-debugging, and start the bridge again. Or leave out --daily-chrome, which is safer.`,
    );
  }
  onNotice?.(`If ${title} asks about remote debugging, click Allow.`);
  const running = await connectBrowser(offered.href, { signal, timeoutMs: CONSENT_MS });
  const filesIn = (packaging && findBrowser(settings, name).sharedDir) || tmpdir();
  return {
    running,
    title,
    profilePath: path,
    filesIn,
    close: running.close,
    ended: running.exited.then(crashed),
  };
}

function crashed(): PspError {
  return new PspError(
    "browser_disconnected",
    "The browser crashed or was ended, so the bridge has stopped.",
    "Start the bridge again. Its token stays the same, so containers need no new settings.",
  );
}
