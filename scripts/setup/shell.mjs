import { existsSync } from "node:fs";
import { join } from "node:path";
import { downloadBrowser } from "./browser.mjs";
import { say } from "./run.mjs";

const PACKAGES = { apt: "chromium-headless-shell", apk: "chromium-headless-shell", dnf: "chromium-headless" };
const COMMANDS = [
  "chromium-headless-shell",
  "chrome-headless-shell",
  "/usr/lib64/chromium-browser/headless_shell",
];

/** Chromium's headless shell, which is what Playwright launches unless it is told otherwise. */
export async function findHeadlessShell({ settings, pathOf }) {
  const installed = COMMANDS.map(pathOf).find(Boolean);
  const cacheDir = join(settings.pspHome, "browsers");
  if (installed || !existsSync(cacheDir)) return installed;
  const { Browser, getInstalledBrowsers } = await import("@puppeteer/browsers");
  const downloaded = await getInstalledBrowsers({ cacheDir });
  return downloaded.find(({ browser }) => browser === Browser.CHROMEHEADLESSSHELL)?.executablePath;
}

/** The system's package, or else Chrome for Testing's. Without either, the tests that need it fail. */
export async function ensureHeadlessShell(finder, packages, source) {
  if (await findHeadlessShell(finder)) return;
  const name = !packages?.isUbuntu && PACKAGES[packages?.name];
  if (name && packages.install([name]) && (await findHeadlessShell(finder))) return;
  await downloadBrowser("chrome-headless-shell", finder.settings, source).catch((error) =>
    say(`Some tests will fail until Chromium's headless shell is installed: ${error.message}`),
  );
}
