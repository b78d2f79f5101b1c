import type { Report } from "../base/report.js";
import { listed } from "../base/words.js";
import type { ContextSettings, Driver } from "../driver/driver.js";
import type { PSPSource } from "../session/schema.js";

const NAMES: Record<keyof ContextSettings, string> = {
  userAgent: "user agent",
  viewport: "viewport",
  locale: "locale",
  timezoneId: "time zone",
  colorScheme: "colour scheme",
  geolocation: "geolocation",
  permissions: "permissions",
};

/** Why a setting was not applied, or how to apply it, where the browser belongs to a tool. */
const ADVICE: Partial<Record<PSPSource["type"], string>> = {
  playwright: "To take the session's, make the context with browser.newContext(playwrightOptions(session)).",
  puppeteer: "Puppeteer sets these on each page: the values are in session.browserContext.",
  browserbase: "PSP leaves the identity of a Browserbase browser alone.",
};

/** Applies the browser context, and says how long it lasts: no browser stores these settings. */
export async function writeContext(
  driver: Driver,
  settings: ContextSettings,
  stayAttached: boolean,
  report: Report,
): Promise<void> {
  const held = (Object.keys(NAMES) as (keyof ContextSettings)[]).filter(
    (name) => settings[name] !== undefined,
  );
  if (held.length === 0) return;
  const { reach, applied } = await driver.applyContext(settings, stayAttached);
  const words = (names: (keyof ContextSettings)[]): string => listed(names.map((name) => NAMES[name]));

  if (reach === "tabs") {
    const advice = stayAttached
      ? "This connection can put them on reopened tabs only."
      : "To hold them on every tab, pass --keep-attached.";
    const message = `The session's browser settings (${words(held)}) last only while PSP stays attached. ${advice}`;
    report.notices.push({ code: "context_while_attached", message });
    return;
  }
  if (reach === "attached" && applied.length > 0) {
    const message = `The session's browser settings (${words(held.filter((name) => applied.includes(name)))}) are on every tab, and last only while PSP stays attached.`;
    report.notices.push({ code: "context_while_attached", message });
  }
  const refused = held.filter((name) => !applied.includes(name));
  if (refused.length > 0) {
    const advice = ADVICE[(await driver.describe()).source.type];
    report.notices.push({
      code: "context_not_applied",
      message: `This browser kept its own ${words(refused)}.${advice ? ` ${advice}` : ""}`,
    });
  }
}
