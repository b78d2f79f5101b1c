import { rmSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { BrowserContext } from "patchright-core";
import { messageOf, PspError } from "../base/errors.js";
import { onExit } from "../system/cleanup.js";
import { cancelled } from "../system/deadline.js";
import type { Settings } from "../system/settings.js";
import { earlyExit, notReady, profileInUse } from "./diagnose.js";
import type { InstalledBrowser } from "./find.js";
import { browserEnv, type LaunchedBrowser, launchWith, makeProfile, QUIT_MS, START_MS } from "./launch.js";
import { chromiumLauncher } from "./launch-chromium.js";
import type { LaunchOptions } from "./options.js";
import { type BrowserExit, guardAgainstOrphan } from "./process.js";
import { isRunning, lockOwner } from "./profile-files.js";

/** Patchright adds these itself, and refuses to be given them. */
const ITS_OWN = /^(--user-data-dir=|--remote-debugging-pipe$|about:blank$)/;

/**
 * As `launchBrowser`, but through Patchright's `launchPersistentContext`, whose switches keep sites
 * from telling that the browser is automated.
 */
export function launchPatchright(options: LaunchOptions, settings: Settings): Promise<LaunchedBrowser> {
  return launchWith(start, options, settings);
}

async function start(
  browser: InstalledBrowser,
  options: LaunchOptions,
  settings: Settings,
): Promise<LaunchedBrowser> {
  if (browser.family !== "chromium")
    throw new PspError(
      "bad_usage",
      `Patchright cannot drive ${browser.title}.`,
      "Use Chrome, Chromium, Edge or Brave.",
    );
  const profile = makeProfile(browser, options.userDataDir);
  const temporary = options.userDataDir ? undefined : profile;
  let context: BrowserContext | undefined;
  let callOffGuard: (() => void) | undefined;
  const tidy = (): void => {
    if (temporary) rmSync(temporary, { recursive: true, force: true, maxRetries: 10 });
    withdraw();
  };
  const withdraw = onExit(tidy);

  try {
    const holder = chromiumLauncher.profileHolder(profile);
    if (holder) throw profileInUse(browser, profile, holder);
    const portFile = join(profile, "DevToolsActivePort");
    await rm(portFile, { force: true });
    const owner = await openContext(browser, profile, options, settings);
    context = owner;
    const closed = new Promise((done) => owner.once("close", done));
    await leaveTabsAlone(owner);
    const pid = await processOf(owner);
    callOffGuard = guardAgainstOrphan(pid, temporary);
    const exited = exitOf(pid, profile, closed).finally(callOffGuard);
    const [port, path] = (await readFile(portFile, "utf8")).split(/\r?\n/);
    if (options.signal?.aborted) throw cancelled();

    let closing: Promise<void> | undefined;
    // Patchright itself ends a browser that does not quit when asked.
    const close = (): Promise<void> => (closing ??= Promise.allSettled([owner.close(), exited]).then(tidy));
    const host = `127.0.0.1:${port}`;
    return {
      ...{ browser, protocol: "cdp", pid, userDataDir: profile, exited, close },
      ...{ wsUrl: `ws://${host}${path}`, httpUrl: `http://${host}`, debuggerAddress: host },
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    await context?.close().catch(() => {});
    callOffGuard?.();
    tidy();
    throw error;
  }
}

async function openContext(
  browser: InstalledBrowser,
  profile: string,
  options: LaunchOptions,
  { env }: Settings,
): Promise<BrowserContext> {
  const { chromium, errors } = await import("patchright-core");
  if (!process.listeners("unhandledRejection").includes(forgive)) process.on("unhandledRejection", forgive);
  const { headless, timeoutMs = START_MS } = options;
  const args = chromiumLauncher.prepare(profile, options).filter((arg) => !ITS_OWN.test(arg));
  try {
    return await chromium.launchPersistentContext(profile, {
      ...{ executablePath: browser.executable, headless, args, env: browserEnv(env), timeout: timeoutMs },
      // Otherwise it turns the sandbox off for every user, and not only for root.
      chromiumSandbox: true,
      // The window is the person's, so nothing about it is emulated.
      ...{ viewport: null, colorScheme: null, contrast: null, forcedColors: null, reducedMotion: null },
      // A session must be saved before its browser closes.
      ...{ handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false },
    });
  } catch (error) {
    const log = messageOf(error);
    const output = [...new Set(log.match(/(?<=\[err\] |\[out\] ).*/g))].join("\n") || log;
    if (error instanceof errors.TimeoutError) throw notReady(browser, timeoutMs, output);
    const code = Number(/exitCode=(\d+)/.exec(log)?.[1] ?? 1);
    throw earlyExit(browser, profile, { code, signal: null }, output);
  }
}

interface Internals {
  _connection?: {
    toImpl?(context: unknown): {
      _browser?: { _session?: { send(method: string, params: object): Promise<unknown> } };
    };
  };
}

/**
 * The tabs are the clients' and the person's. While Patchright is attached to them it intercepts their
 * requests, dismisses their dialogs, and can loop for ever on one that crashes, which freezes this process.
 * It has no public way to let go, which is why package.json names one exact version of it.
 */
async function leaveTabsAlone(context: BrowserContext): Promise<void> {
  const session = (context as Internals)._connection?.toImpl?.(context)._browser?._session;
  if (!session)
    throw new PspError(
      "browser_launch_failed",
      "The installed patchright-core is not a version that PSP can use.",
      "Remove any override of patchright-core from your package.json, and install PSP again.",
    );
  await session.send("Target.setAutoAttach", {
    autoAttach: false,
    waitForDebuggerOnStart: false,
    flatten: true,
  });
}

/**
 * Patchright prepares a tab with commands that it does not await. If the tab goes first, they fail with
 * nobody to catch them, which would end the process.
 */
function forgive(reason: unknown): void {
  if (!(reason instanceof Error && /[\\/]patchright-core[\\/]/.test(reason.stack ?? ""))) throw reason;
}

async function processOf(context: BrowserContext): Promise<number> {
  const session = await context.browser()?.newBrowserCDPSession();
  const all = await session?.send("SystemInfo.getProcessInfo").finally(() => session.detach());
  const pid = all?.processInfo.find(({ type }) => type === "browser")?.id;
  if (!pid) throw new Error("it did not name its process");
  return pid;
}

/** Patchright keeps the exit status to itself, but only a browser that quits in good order removes its lock. */
async function exitOf(pid: number, profile: string, closed: Promise<unknown>): Promise<BrowserExit> {
  const isLocked = (): boolean => lockOwner(join(profile, "SingletonLock")) !== undefined;
  const wasLocked = isLocked();
  await closed;
  for (const deadline = Date.now() + QUIT_MS.kept; isRunning(pid) && Date.now() < deadline; ) await delay(20);
  return { code: wasLocked && !isLocked() ? 0 : null, signal: null };
}
