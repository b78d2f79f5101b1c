import { ignoreCodes } from "../../base/errors.js";
import type { ContextSettings, Setting } from "../driver.js";
import { AUTO_ATTACH, type BrowserSession, type CdpSession, ignoreGone } from "./session.js";

// The browser undoes all of these when the session that set them ends.

/** Applies the settings to one page or frame, and returns those that the browser accepted. */
export async function emulate(
  session: CdpSession,
  settings: ContextSettings,
  ownUserAgent: string,
): Promise<Setting[]> {
  const { userAgent, locale, viewport, timezoneId, colorScheme, geolocation } = settings;
  const work: Partial<Record<Setting, Promise<unknown>>> = {};
  if (userAgent || locale) {
    const identity = session.send("Emulation.setUserAgentOverride", {
      // An override also drops the client hints, so it is not made when the text is the same.
      userAgent: userAgent && userAgent !== ownUserAgent ? userAgent : "",
      acceptLanguage: locale && [...new Set([locale, locale.split("-")[0]])].join(","),
    });
    if (userAgent) work.userAgent = identity;
    // Tabs that share a process share this override, and the browser refuses all but the first.
    if (locale)
      work.locale = session.send("Emulation.setLocaleOverride", { locale }).then(
        () => identity,
        () => identity,
      );
  }
  if (viewport) {
    const { width, height, deviceScaleFactor = 0, isMobile: mobile = false, hasTouch = false } = viewport;
    const size = { width: Math.round(width), height: Math.round(height) };
    work.viewport = Promise.all([
      session.send("Emulation.setDeviceMetricsOverride", { ...size, deviceScaleFactor, mobile }),
      session.send("Emulation.setTouchEmulationEnabled", { enabled: hasTouch }),
    ]);
  }
  if (timezoneId) work.timezoneId = session.send("Emulation.setTimezoneOverride", { timezoneId });
  if (colorScheme) {
    const features = [
      { name: "prefers-color-scheme", value: colorScheme === "no-preference" ? "" : colorScheme },
    ];
    work.colorScheme = session.send("Emulation.setEmulatedMedia", { features });
  }
  if (geolocation)
    work.geolocation = session.send("Emulation.setGeolocationOverride", { accuracy: 1, ...geolocation });

  const names = Object.keys(work) as Setting[];
  const outcomes = await Promise.all(Object.values(work).map(accepted));
  return names.filter((_, index) => outcomes[index]);
}

/** Whether the browser took every one of the permissions. */
export async function setPermissions(
  browser: CdpSession,
  browserContextId: string | undefined,
  permissions: NonNullable<ContextSettings["permissions"]>,
): Promise<boolean> {
  const work = Object.entries(permissions).flatMap(([origin, states]) =>
    Object.entries(states).map(([name, setting]) =>
      accepted(
        browser.send("Browser.setPermission", { browserContextId, origin, permission: { name }, setting }),
      ),
    ),
  );
  return (await Promise.all(work)).every(Boolean);
}

/** Runs `apply` on each page of the context and its frames, now and before each new one's first request. */
export async function onEveryPage(
  browser: BrowserSession & Required<Pick<BrowserSession, "adopt">>,
  inContext: (browserContextId: string | undefined) => boolean,
  apply: (session: CdpSession) => Promise<unknown>,
): Promise<void> {
  const starting = new Set<Promise<unknown>>();
  const watch = (parent: CdpSession, filter?: { type: string }[]): Promise<void> => {
    parent.on("Target.attachedToTarget", ({ sessionId, targetInfo: { type, browserContextId } }) => {
      const session = browser.adopt(sessionId);
      const wanted = (type === "page" || type === "iframe") && inContext(browserContextId);
      // All are sent before any is awaited: a paused page answers some only once it runs.
      const work = [
        ...(wanted ? [apply(session), watch(session)] : []),
        session.send("Runtime.runIfWaitingForDebugger"),
      ];
      const done: Promise<unknown> = Promise.all(work)
        .catch(ignoreGone)
        .finally(() => starting.delete(done));
      starting.add(done);
    });
    return parent.send("Target.setAutoAttach", { ...AUTO_ATTACH, filter });
  };
  await watch(browser, [{ type: "page" }]);
  await Promise.all(starting);
}

async function accepted(work: Promise<unknown>): Promise<boolean> {
  return (await work.then(() => true, ignoreCodes("browser_error"))) ?? false;
}
