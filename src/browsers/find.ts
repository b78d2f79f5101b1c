import { accessSync, constants, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { badUsage, PspError } from "../base/errors.js";
import type { Settings } from "../system/settings.js";
import { BROWSER_NAMES, type BrowserFamily, type BrowserName, CATALOG, isBrowserName } from "./catalog.js";

export interface InstalledBrowser {
  readonly name: BrowserName;
  readonly title: string;
  readonly family: BrowserFamily;
  readonly executable: string;
  /** For a snap or Flatpak, which has a /tmp of its own: a folder that both it and PSP can see. */
  readonly sharedDir?: string;
}

/**
 * The named browser, or with no name any of the Chromium family. `PSP_BROWSER_PATH` wins, unless
 * it plainly is another browser than the one asked for. Throws `browser_not_found` or `bad_usage`.
 */
export function findBrowser(settings: Settings, name?: string): InstalledBrowser {
  if (name !== undefined && !isBrowserName(name)) {
    throw badUsage(`PSP cannot start "${name}".`, `Use one of: ${BROWSER_NAMES.join(", ")}.`);
  }
  if (settings.browserPath) {
    const chosen = browserAt(settings.browserPath, settings, name);
    if (name === undefined || chosen.name === name) return chosen;
  }
  const installed = installedBrowsers(settings);
  const found = installed.find((browser) => (name ? browser.name === name : browser.family === "chromium"));
  if (found) return found;

  const wanted = name ? CATALOG[name].title : "Chrome, Chromium, Edge or Brave";
  const others = installed.map((browser) => browser.name).join(", ");
  throw new PspError(
    "browser_not_found",
    `Could not find ${wanted}. ${others ? `Installed here: ${others}.` : "No other browser was found either."}`,
    `Install ${wanted}, ${others ? "choose an installed browser, " : ""}or set PSP_BROWSER_PATH to the program.`,
  );
}

/** One entry for each browser on this machine, in order of preference. */
export function installedBrowsers(settings: Settings): InstalledBrowser[] {
  const chosen = settings.browserPath && findProgram(settings.browserPath, settings);
  return BROWSER_NAMES.flatMap((name) => {
    const first = chosen && (nameFromPath(chosen) ?? "chromium") === name ? [chosen] : [];
    for (const executable of [...first, ...places(name, settings)].filter(isProgram)) {
      const snap = snapBehind(executable);
      // Ubuntu ships launcher scripts even where the snap that they start is absent.
      if (!snap || isProgram(`/snap/bin/${snap}`)) return [describe(name, executable, settings)];
    }
    return [];
  });
}

/** The browser at a path or command. Its file name says which it is, or else `assumed` does. */
export function browserAt(path: string, settings: Settings, assumed?: BrowserName): InstalledBrowser {
  const executable = findProgram(path, settings);
  if (!executable) {
    throw new PspError(
      "browser_not_found",
      `There is no program at ${path}.`,
      "Give the path of the browser's executable file (on macOS it is inside the .app, in Contents/MacOS), or unset PSP_BROWSER_PATH.",
    );
  }
  return describe(nameFromPath(executable) ?? assumed ?? "chromium", executable, settings);
}

/** The absolute path of a program, given as a path or as a command on PATH. */
export function findProgram(command: string, settings: Settings): string | undefined {
  const candidates = basename(command) === command ? onPath(command, settings) : [resolve(command)];
  return candidates.find(isProgram);
}

function onPath(command: string, { env, platform }: Settings): string[] {
  const file = platform === "win32" && !/\.exe$/i.test(command) ? `${command}.exe` : command;
  // A relative entry would run whatever the current folder holds.
  const folders = (env.PATH ?? env.Path ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, file));
}

function places(name: BrowserName, settings: Settings): string[] {
  return [
    ...CATALOG[name].commands.flatMap((command) => onPath(command, settings)),
    ...usualPlaces(name, settings),
    ...(name === "chrome" ? chromeForTesting(settings) : []),
  ];
}

function usualPlaces(name: BrowserName, { env, platform, userHome }: Settings): string[] {
  const { mac, windows, linux, snap, flatpak } = CATALOG[name];
  if (platform === "darwin") return ["/", userHome].map((root) => join(root, "Applications", mac));
  if (platform === "win32") {
    const roots = ["ProgramFiles", "ProgramFiles(x86)", "LocalAppData"].map(
      (v) => env[v] ?? env[v.toUpperCase()],
    );
    return roots.flatMap((root) => (root ? [join(root, windows)] : []));
  }
  const flatpakRoots = [env.XDG_DATA_HOME || join(userHome, ".local/share"), "/var/lib"];
  return [
    ...linux,
    ...(snap ? [`/snap/bin/${snap}`] : []),
    ...flatpakRoots.map((root) => join(root, "flatpak/exports/bin", flatpak)),
  ];
}

/** Newest first, in the layout of @puppeteer/browsers: chrome/PLATFORM-VERSION/ARCHIVE/PROGRAM. */
export function chromeForTesting({ pspHome, platform }: Settings): string[] {
  const mac = "Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing";
  const program = platform === "darwin" ? mac : platform === "win32" ? "chrome.exe" : "chrome";
  return subfolders(join(pspHome, "browsers", "chrome"))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .flatMap(subfolders)
    .map((folder) => join(folder, program));
}

function subfolders(folder: string): string[] {
  if (!existsSync(folder)) return [];
  const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return entries.map((entry) => join(folder, entry.name));
}

function nameFromPath(executable: string): BrowserName | undefined {
  const file = basename(executable).toLowerCase();
  if (file.includes("chrome") && /chromium/i.test(executable)) return "chromium";
  return BROWSER_NAMES.find((name) => file.includes(name));
}

function describe(name: BrowserName, executable: string, { userHome }: Settings): InstalledBrowser {
  const { title, family, flatpak } = CATALOG[name];
  const browser = { name, title, family, executable };
  const snap = snapBehind(executable);
  if (snap) return { ...browser, sharedDir: join(userHome, "snap", snap, "common") };
  if (basename(executable) !== flatpak) return browser;
  return { ...browser, sharedDir: join(userHome, ".var/app", flatpak, "cache") };
}

const LAUNCHER_SCRIPT_BYTES = 16_384;

/** The snap that this path is, or that the script at this path starts. */
function snapBehind(executable: string): string | undefined {
  const direct = /^\/snap\/bin\/(\w+)$/.exec(executable)?.[1];
  if (direct || statSync(executable).size > LAUNCHER_SCRIPT_BYTES) return direct;
  return /^exec \/snap\/bin\/(\w+)/m.exec(readFileSync(executable, "utf8"))?.[1];
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    // Absent or off limits: either way it cannot be started.
    return false;
  }
}
