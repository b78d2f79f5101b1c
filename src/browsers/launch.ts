import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { hasCode, messageOf, PspError } from "../base/errors.js";
import { onExit } from "../system/cleanup.js";
import { cancelled, unlessAborted, withDeadline } from "../system/deadline.js";
import type { Environment, Settings } from "../system/settings.js";
import { isBrowserName } from "./catalog.js";
import { earlyExit, noDisplay, notReady, profileInUse } from "./diagnose.js";
import { browserAt, findBrowser, type InstalledBrowser } from "./find.js";
import { chromiumLauncher } from "./launch-chromium.js";
import { firefoxLauncher } from "./launch-firefox.js";
import type { Launcher, LaunchOptions } from "./options.js";
import {
  type BrowserExit,
  type BrowserProcess,
  guardAgainstOrphan,
  killTree,
  spawnBrowser,
} from "./process.js";

export type { LaunchOptions } from "./options.js";

export interface LaunchedBrowser extends AsyncDisposable {
  readonly browser: InstalledBrowser;
  readonly protocol: "cdp" | "bidi";
  readonly wsUrl: string;
  readonly httpUrl: string;
  /** `host:port`, as chromedriver wants it. */
  readonly debuggerAddress: string;
  readonly pid: number;
  readonly userDataDir: string;
  /** Resolves when the browser has ended, for whatever reason. */
  readonly exited: Promise<BrowserExit>;
  /**
   * Asks the browser to quit, ends whatever is left, and removes a temporary profile.
   * End any BiDi session first, or Firefox cannot be asked and its latest writes may be lost.
   */
  close(): Promise<void>;
}

export const START_MS = 60_000;
/** A kept profile is worth a longer wait than one that is about to be removed. */
export const QUIT_MS = { kept: 20_000, temporary: 3_000 };
const OUTPUT_CHARS = 16_384;

/**
 * Starts a browser with a debugging endpoint on a free loopback port. Throws `browser_not_found`,
 * `no_display`, `profile_in_use`, `browser_launch_failed`, `timeout` or `cancelled`, and then
 * leaves nothing behind.
 */
export function launchBrowser(options: LaunchOptions, settings: Settings): Promise<LaunchedBrowser> {
  return launchWith(start, options, settings);
}

/** What every way of starting a browser shares: the choice of program, the display, and the errors. */
export async function launchWith(
  starter: typeof start,
  options: LaunchOptions,
  settings: Settings,
): Promise<LaunchedBrowser> {
  if (options.signal?.aborted) throw cancelled();
  const browser = chooseBrowser(options, settings);
  if (!options.headless && !hasDisplay(settings)) throw noDisplay(browser);
  try {
    return await starter(browser, options, settings);
  } catch (cause) {
    if (cause instanceof PspError) throw cause;
    throw new PspError(
      hasCode(cause, "ENOSPC") ? "disk_full" : "browser_launch_failed",
      `Could not start ${browser.title}: ${messageOf(cause)}`,
      "Check that the program runs, and that the profile's folder is writable and its disk has room.",
      { cause },
    );
  }
}

async function start(
  browser: InstalledBrowser,
  options: LaunchOptions,
  settings: Settings,
): Promise<LaunchedBrowser> {
  const launcher = browser.family === "firefox" ? firefoxLauncher : chromiumLauncher;
  const profile = makeProfile(browser, options.userDataDir);
  const temporary = options.userDataDir && !options.disposable ? undefined : profile;
  let child: BrowserProcess | undefined;
  let callOffGuard: (() => void) | undefined;
  let ended = false;
  const destroy = (): void => {
    if (child && !ended) killTree(child);
    if (temporary) rmSync(temporary, { recursive: true, force: true, maxRetries: 10 });
    callOffGuard?.();
    withdraw();
  };
  const withdraw = onExit(destroy);

  try {
    const holder = launcher.profileHolder(profile);
    if (holder) throw profileInUse(browser, profile, holder);
    child = await spawnBrowser(browser.executable, launcher.prepare(profile, options), {
      ...browserEnv(settings.env),
      ...launcher.env,
    });
  } catch (error) {
    destroy();
    throw error;
  }
  const running = child;
  callOffGuard = guardAgainstOrphan(running.pid, temporary);
  const exited = new Promise<BrowserExit>((done) => {
    running.once("exit", (code, signal) => {
      // Sweep now and never again: the system may give the process id to another program.
      killTree(running);
      ended = true;
      callOffGuard?.();
      done({ code, signal });
    });
  });
  const kill = async (): Promise<void> => {
    if (!ended) killTree(running);
    await waitAtMost(exited, QUIT_MS.temporary);
    for (const pipe of running.stdio) pipe?.destroy();
    destroy();
  };

  const { timeoutMs = START_MS, signal } = options;
  const output = watchOutput(running, launcher);
  const died = exited.then(async (exit) => {
    await waitAtMost(output.complete, 1000);
    throw earlyExit(browser, profile, exit, output.text());
  });
  const ready = unlessAborted(Promise.race([output.endpoint, died]), signal);
  const wsUrl = await withDeadline(ready, timeoutMs, () => notReady(browser, timeoutMs, output.text())).catch(
    async (error: unknown) => {
      await kill();
      throw error;
    },
  );

  const quit = async (): Promise<void> => {
    if (!ended) await launcher.quit(running, wsUrl);
    await waitAtMost(exited, temporary ? QUIT_MS.temporary : QUIT_MS.kept);
    await kill();
  };
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= quit());
  const { host } = new URL(wsUrl);
  return {
    browser,
    protocol: launcher.protocol,
    wsUrl,
    httpUrl: `http://${host}`,
    debuggerAddress: host,
    pid: running.pid,
    userDataDir: profile,
    exited,
    close,
    [Symbol.asyncDispose]: close,
  };
}

function chooseBrowser({ browser, executable }: LaunchOptions, settings: Settings): InstalledBrowser {
  if (!executable) return findBrowser(settings, browser);
  return browserAt(executable, settings, browser && isBrowserName(browser) ? browser : undefined);
}

export function hasDisplay({ platform, env }: Settings): boolean {
  return platform === "darwin" || platform === "win32" || Boolean(env.DISPLAY || env.WAYLAND_DISPLAY);
}

export function makeProfile({ sharedDir }: InstalledBrowser, kept: string | undefined): string {
  const folder = kept ? resolve(kept) : (sharedDir ?? tmpdir());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return kept ? folder : mkdtempSync(join(folder, "psp-profile-"));
}

/** PSP's keys and tokens are none of the browser's business. */
export function browserEnv(env: Environment): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !/^(PSP|PDPP|BROWSERBASE|GOLOGIN)_/i.test(name)),
  );
}

interface Output {
  readonly endpoint: Promise<string>;
  readonly complete: Promise<unknown>;
  text(): string;
}

/** Keeps reading for the browser's whole life, since a full pipe would block it. */
function watchOutput(child: BrowserProcess, launcher: Launcher): Output {
  let text = "";
  const endpoint = new Promise<string>((found) => {
    const read = (chunk: Buffer): void => {
      text = text.slice(-OUTPUT_CHARS) + chunk.toString();
      const url = launcher.endpoint(text);
      if (url) found(url);
    };
    child.stdout?.on("data", read);
    child.stderr?.on("data", read);
  });
  return { endpoint, complete: new Promise((done) => child.once("close", done)), text: () => text };
}

async function waitAtMost(event: Promise<unknown>, ms: number): Promise<void> {
  await Promise.race([event, delay(ms, undefined, { ref: false })]);
}
