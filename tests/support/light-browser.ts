import { afterAll, beforeAll } from "vitest";
import { startBrowser } from "./browser.js";
import { headlessShell } from "./shell.js";
import { sized } from "./size.js";

// For tests that need a real browser but are about something else. `npm test` gives them Chromium's
// headless shell, which costs under half as much, and `npm run test:long` gives them Chromium itself.
const IS_LIGHT = sized({ short: true, full: false });

export async function startLightBrowser() {
  return startBrowser({ executable: IS_LIGHT ? await headlessShell() : undefined });
}

/** Call this first in a file. It covers every Chromium that the file's tests start, through PSP too. */
export function useLightBrowsers() {
  if (!IS_LIGHT) return;
  const usual = process.env.PSP_BROWSER_PATH;
  beforeAll(async () => {
    process.env.PSP_BROWSER_PATH = await headlessShell();
  });
  afterAll(() => {
    if (usual === undefined) delete process.env.PSP_BROWSER_PATH;
    else process.env.PSP_BROWSER_PATH = usual;
  });
}
