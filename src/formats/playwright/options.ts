import { defined } from "../../base/json.js";
import type { Report } from "../../base/report.js";
import { addLoss } from "../../session/loose.js";
import type { PSPBrowserContext } from "../../session/schema.js";

/**
 * The options of Playwright's `newContext` that a session can supply.
 * @example const { locale, viewport }: PlaywrightOptions = playwrightOptions(session);
 */
export interface PlaywrightOptions
  extends Partial<
      Pick<PSPBrowserContext, "userAgent" | "locale" | "timezoneId" | "colorScheme" | "geolocation">
    >,
    Pick<PSPBrowserContext["viewport"], "deviceScaleFactor" | "isMobile" | "hasTouch"> {
  viewport?: { width: number; height: number };
}

export function toPlaywrightOptions(context: Partial<PSPBrowserContext>, report: Report): PlaywrightOptions {
  const { userAgent, locale, timezoneId, colorScheme, geolocation, viewport, permissions = {} } = context;
  for (const [origin, states] of Object.entries(permissions)) {
    if (Object.values(states).every((state) => state === "prompt")) continue;
    addLoss(
      report,
      "target_cannot_hold",
      `the permissions of ${origin}`,
      "The permissions option of newContext would grant them to every origin.",
      "Call context.grantPermissions(names, { origin }).",
    );
  }
  return defined({
    userAgent,
    viewport: viewport && { width: Math.round(viewport.width), height: Math.round(viewport.height) },
    deviceScaleFactor: viewport?.deviceScaleFactor,
    // Playwright's Firefox refuses this option even when it is false.
    isMobile: viewport?.isMobile || undefined,
    hasTouch: viewport?.hasTouch,
    locale,
    timezoneId,
    colorScheme,
    geolocation,
  });
}
