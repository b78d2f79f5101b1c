import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SetupError, say } from "./run.mjs";

const DOWNLOAD_MS = 15 * 60_000;

/**
 * Makes sure of a Chromium-family browser: the system's package, or else Chrome for Testing.
 * `source` may name a mirror's `baseUrl` and a `buildId`; the default is Google's stable build.
 */
export async function ensureBrowser({ settings, hasBrowser }, packages, source = {}) {
  if (hasBrowser("chromium")) return;
  // Ubuntu's package only installs a snap, which cannot run in a container.
  const system = packages?.isUbuntu ? undefined : packages;
  if (system?.install(["chromium"]) && hasBrowser("chromium")) return;

  const executable = await downloadBrowser("chrome", settings, source).catch((error) => {
    const example = system ? ` (${system.commandFor(["chromium"])})` : "";
    throw new SetupError(
      `No browser was found, and Chrome for Testing could not be downloaded: ${error.message}\n` +
        `Install Chrome, Chromium, Edge or Brave${example}, or set PSP_BROWSER_PATH to one, and run this again.`,
    );
  });

  // The Linux archive lists the system libraries that it needs.
  const list = join(dirname(executable), "deb.deps");
  if (packages?.name === "apt" && existsSync(list)) {
    packages.satisfy("the libraries that Chrome needs", readFileSync(list, "utf8").trim().split("\n"));
  }
}

/** `browser` is one of Chrome for Testing's programs. Resolves to its path. */
export function downloadBrowser(browser, { pspHome }, source = {}) {
  const cacheDir = join(pspHome, "browsers");
  say(`Downloading Chrome for Testing (${browser}) into ${cacheDir}`);
  const signal = AbortSignal.timeout(DOWNLOAD_MS);
  const late = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  return Promise.race([download(browser, cacheDir, source), late]);
}

async function download(browser, cacheDir, { baseUrl, buildId }) {
  const { detectBrowserPlatform, install, resolveBuildId } = await import("@puppeteer/browsers");
  // PSP_HOME also holds sessions and their key.
  mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
  const { executablePath } = await install({
    browser,
    buildId: buildId ?? (await resolveBuildId(browser, detectBrowserPlatform(), "stable")),
    cacheDir,
    baseUrl,
  });
  return executablePath;
}
