import type { LaunchOptions } from "../../src/browsers/options.js";
import { readSettings } from "../../src/system/settings.js";
import { bidiPerson } from "./bidi-person.js";
import { cdpPerson } from "./cdp-person.js";
import { chromiumWithPort, firefoxWithPort } from "./port-browser.js";

export type { JarCookie, Person, Tab } from "./person.js";
export { visit } from "./person.js";
export { personFor } from "./playwright-person.js";
export { bidiPerson, cdpPerson };

export interface StartOptions extends Omit<Partial<LaunchOptions>, "browser"> {
  /** "chromium", the default, is whichever of that family is installed. */
  name?: "chromium" | "firefox";
  /** Added to the browser's environment, such as DISPLAY. */
  env?: Record<string, string>;
}

/** A real browser with a debugging port, headless unless told otherwise, and a `person` to use it. */
export async function startBrowser({ name = "chromium", env, ...options }: StartOptions = {}) {
  const launched = await (name === "firefox" ? firefoxWithPort : chromiumWithPort)(
    { headless: true, passwordStore: "basic", ...options },
    readSettings({ ...process.env, ...env }),
  );
  const person = name === "firefox" ? bidiPerson(launched.wsUrl) : cdpPerson(launched.wsUrl);
  async function close() {
    // A test may have ended the browser on purpose, and then there is nothing to let go of.
    await Promise.allSettled([person.disconnect()]);
    await launched.close();
  }
  return { ...launched, person, close, [Symbol.asyncDispose]: close };
}

export type TestBrowser = Awaited<ReturnType<typeof startBrowser>>;
