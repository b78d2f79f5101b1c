import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectBidi } from "../driver/bidi/connect.js";
import type { BidiConnection } from "../driver/bidi/connection.js";
import type { Settings } from "../system/settings.js";
import { findBrowser } from "./find.js";
import { type Launched, type Launcher, launch } from "./launch.js";
import type { LaunchOptions, Preferences } from "./options.js";
import { type BrowserProcess, lockHolder } from "./process.js";

const QUIET: Preferences = {
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.aboutwelcome.enabled": false,
  "browser.newtabpage.enabled": false,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "browser.shell.checkDefaultBrowser": false,
  "browser.startup.homepage_override.mstone": "ignore",
  "browser.startup.page": 0,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "identity.fxaccounts.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
};
const OURS = " // Set by PSP";

/**
 * Starts Firefox. It has no pipe, but its port allows one session at a time, so PSP takes that at once
 * and keeps it until the browser has quit. Throws `browser_not_found`, or as `launch` does.
 */
export function launchFirefox(
  options: Omit<LaunchOptions, "browser" | "executable" | "proxy">,
  settings: Settings,
): Promise<Launched & { connection: BidiConnection }> {
  return launch(findBrowser(settings, "firefox"), firefoxLauncher, options, settings);
}

export const firefoxLauncher: Launcher<BidiConnection> = {
  env: (temporaryProfile) => ({
    // A release build ignores services.settings.server without this.
    MOZ_REMOTE_SETTINGS_DEVTOOLS: "1",
    MOZ_CRASHREPORTER_DISABLE: "1",
    // A Firefox that is ended early leaves its temporary files, which then go with the profile.
    ...(temporaryProfile && { TMPDIR: temporaryProfile }),
  }),

  prepare(profile, { prefs, headless, args = [] }) {
    writePreferences(profile, { ...QUIET, ...prefs });
    const mode = headless ? ["--headless"] : [];
    return ["--profile", profile, "--no-remote", "--remote-debugging-port=0", ...mode, ...args];
  },

  profileHolder: (profile) => lockHolder(join(profile, "lock"), (prefix) => /:\+?$/.test(prefix)),

  async connect(child, timeoutMs) {
    const connection = await connectBidi(await announcedEndpoint(child), { timeoutMs });
    // Ending the session would free it for someone else.
    return { ...connection, close: async () => {} };
  },

  quit: (connection) => connection.send("browser.close", {}),
};

/** Resolves once Firefox has printed where it listens. */
export function announcedEndpoint({ stderr }: BrowserProcess): Promise<URL> {
  let text = "";
  return new Promise((resolve) => {
    stderr?.on("data", function read(chunk: Buffer) {
      text += chunk.toString();
      const base = /WebDriver BiDi listening on (ws:\/\/\S+)\s/.exec(text)?.[1];
      if (!base) return;
      stderr.off("data", read);
      resolve(new URL(`${base}/session`));
    });
  });
}

/** Replaces the lines of an earlier launch, and keeps the owner's. */
function writePreferences(profile: string, prefs: Preferences): void {
  const file = join(profile, "user.js");
  const lines = existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n") : [];
  const added = Object.entries(prefs).map(
    ([name, value]) => `user_pref(${JSON.stringify(name)}, ${JSON.stringify(value)});${OURS}`,
  );
  writeFileSync(file, [...lines.filter((line) => !line.endsWith(OURS)), ...added, ""].join("\n"), {
    mode: 0o600,
  });
}
