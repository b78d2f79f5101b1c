import { findBrowser, findProgram, installedBrowsers } from "../../src/browsers/find.js";
import { type Environment, readSettings } from "../../src/system/settings.js";

/** The product's own search, so that set-up and PSP agree on what is installed. */
export function finderFor(env: Environment) {
  const settings = readSettings(env);
  // A wrong PSP_BROWSER_PATH is an error that no installation would cure.
  if (settings.browserPath) findBrowser(settings);
  return {
    settings,
    pathOf: (command: string) => findProgram(command, settings),
    hasProgram: (command: string) => findProgram(command, settings) !== undefined,
    hasBrowser: (family: string) => installedBrowsers(settings).some((browser) => browser.family === family),
  };
}
