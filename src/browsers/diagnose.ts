import { PspError } from "../base/errors.js";
import type { InstalledBrowser } from "./find.js";
import type { BrowserExit } from "./process.js";

const NO_DISPLAY = /Missing X server|cannot open display|no DISPLAY|Failed to connect to Wayland/i;
const IN_USE = /existing browser session|SingletonLock|profile appears to be in use|is already running/i;
/** Chromium's RESULT_CODE_PROFILE_IN_USE. */
const IN_USE_STATUS = 21;

export function noDisplay({ title }: InstalledBrowser): PspError {
  return new PspError(
    "no_display",
    `${title} needs a display to show its window, and there is none here.`,
    "Run this on a desktop, set DISPLAY to a running X server (or use xvfb-run), or run headless.",
  );
}

function displayRefused({ title }: InstalledBrowser): PspError {
  return new PspError(
    "no_display",
    `${title} needs a display to show its window, and could not open the one that is set.`,
    "Run this in a terminal of your desktop. Elsewhere (ssh, sudo, tmux, a service), copy both DISPLAY and XAUTHORITY from one.",
  );
}

export function profileInUse({ title }: InstalledBrowser, profile: string, pid?: number): PspError {
  return new PspError(
    "profile_in_use",
    `The profile ${profile} is in use by another ${title}${pid ? ` (process ${pid})` : ""}.`,
    "Close that browser, which may be on another computer or in a container, or use another profile.",
  );
}

/** Says why a browser ended before it answered. */
export function earlyExit(
  browser: InstalledBrowser,
  profile: string,
  exit: BrowserExit,
  output: string,
): PspError {
  if (NO_DISPLAY.test(output)) return displayRefused(browser);
  if (IN_USE.test(output) || exit.code === IN_USE_STATUS) return profileInUse(browser, profile);
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with status ${exit.code}`;
  return new PspError(
    "browser_launch_failed",
    `${browser.title} ${how} before it was ready.${lastWords(output)}`,
    fixFor(output) ??
      `Check that ${browser.executable} starts by hand, or set PSP_BROWSER_PATH to another browser.`,
  );
}

export function notReady({ title }: InstalledBrowser, ms: number, output: string): PspError {
  return new PspError(
    "timeout",
    `${title} did not answer within ${ms / 1000} s.${lastWords(output)}`,
    fixFor(output) ?? "Check that it starts by hand, and that no policy turns remote debugging off.",
  );
}

function fixFor(output: string): string | undefined {
  if (/loading shared libraries/.test(output)) return "Install the system package that holds that library.";
  if (/No usable sandbox|Failed to move to new namespace/.test(output)) {
    return "Allow user namespaces for this browser, or install the system's package, which brings its own sandbox.";
  }
  if (/non-default data directory/.test(output)) {
    return "Use a profile folder of its own: Chrome refuses debugging on its everyday one.";
  }
  return undefined;
}

function lastWords(output: string): string {
  // A start page's URL may carry a token.
  const lines = output.replace(/\b(?:https?|wss?):\/\/\S+/g, "(URL)").split(/\r?\n/);
  const fatal = lines.find((line) => line.includes("FATAL"));
  const text = fatal ?? lines.filter(Boolean).slice(-3).join(" ");
  return text && ` It said: ${text.slice(0, 400)}`;
}
