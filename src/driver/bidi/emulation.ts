import { ignoreGone } from "../cdp/session.js";
import type { ContextSettings, Setting } from "../driver.js";
import { type BidiConnection, unlessRefused } from "./connection.js";

type Reach = { context: string } | { userContext: string };

export interface Emulation {
  /** The settings that the browser accepted. */
  applied: Setting[];
  /** Firefox leaves some of them on a tab when the session ends. Never throws. */
  undo(): Promise<void>;
}

/**
 * Applies the settings to one tab, or to a whole container. Firefox has no override of the colour
 * scheme, and would keep a permission in the person's profile for good, so those two are left out.
 */
export async function emulate(
  connection: BidiConnection,
  settings: ContextSettings,
  reach: Reach,
): Promise<Emulation> {
  const setters = settersFor(connection, reach);
  const names = (Object.keys(setters) as Setting[]).filter((name) => settings[name] !== undefined);
  const outcomes = await Promise.all(
    names.map((name) => setters[name]?.(settings)).map((work) => work && unlessRefused(work)),
  );
  const applied = names.filter((_, index) => outcomes[index] !== undefined);
  return {
    applied,
    undo: async () => void (await Promise.all(applied.map((name) => setters[name]?.({}).catch(ignoreGone)))),
  };
}

/** Each takes its override away when the settings lack it. */
function settersFor(
  connection: BidiConnection,
  reach: Reach,
): Partial<Record<Setting, (settings: ContextSettings) => Promise<unknown>>> {
  const where =
    "context" in reach
      ? { contexts: [reach.context] as [string] }
      : { userContexts: [reach.userContext] as [string] };
  return {
    userAgent: ({ userAgent = null }) =>
      connection.send("emulation.setUserAgentOverride", { ...where, userAgent }),
    locale: ({ locale = null }) => connection.send("emulation.setLocaleOverride", { ...where, locale }),
    timezoneId: ({ timezoneId: timezone = null }) =>
      connection.send("emulation.setTimezoneOverride", { ...where, timezone }),
    geolocation: ({ geolocation: coordinates = null }) =>
      connection.send("emulation.setGeolocationOverride", { ...where, coordinates }),
    viewport: ({ viewport }) =>
      connection.send("browsingContext.setViewport", {
        ...("context" in reach ? reach : where),
        viewport: viewport
          ? { width: Math.round(viewport.width), height: Math.round(viewport.height) }
          : null,
        devicePixelRatio: viewport?.deviceScaleFactor || null,
      }),
  };
}
