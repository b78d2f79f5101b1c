import type { PageContext, Permissions } from "./api.js";

// Those that start as "prompt", so that any other state was somebody's choice.
const PERMISSIONS = ["geolocation", "notifications", "camera", "microphone", "clipboard-read"];
const POSITION_TIMEOUT_MS = 1000;

async function permissionState(name: string): Promise<PermissionState> {
  try {
    return (await navigator.permissions.query({ name: name as PermissionName })).state;
  } catch {
    // This browser has no such permission.
    return "prompt";
  }
}

export async function readPermissions(): Promise<Permissions> {
  const permissions: Permissions = {};
  const states = await Promise.all(PERMISSIONS.map(permissionState));
  states.forEach((state, index) => {
    if (state !== "prompt") permissions[PERMISSIONS[index] as string] = state;
  });
  return permissions;
}

export async function readContext(): Promise<PageContext> {
  const isMobile = /\bMobi/.test(navigator.userAgent);
  // A phone lays a page out wider than its screen, unless the page asks otherwise.
  const [width, height] = isMobile ? [screen.width, screen.height] : [innerWidth, innerHeight];
  const hasTouch = navigator.maxTouchPoints > 0;
  const viewport = {
    width,
    height,
    deviceScaleFactor: devicePixelRatio,
    isMobile,
    hasTouch,
    isLandscape: width > height,
  };
  return {
    userAgent: navigator.userAgent,
    locale: navigator.language,
    timezoneId: Intl.DateTimeFormat().resolvedOptions().timeZone,
    colorScheme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
    viewport: width > 0 && height > 0 ? viewport : undefined,
    // Asked only of a site that may already know it, so that no prompt appears.
    geolocation: (await permissionState("geolocation")) === "granted" ? await position() : undefined,
  };
}

function position(): Promise<PageContext["geolocation"]> {
  return new Promise((resolve) => {
    const unknown = (): void => resolve(undefined);
    // The API's own timeout does not run in a background tab.
    setTimeout(unknown, POSITION_TIMEOUT_MS);
    navigator.geolocation.getCurrentPosition(
      ({ coords: { latitude, longitude, accuracy } }) => resolve({ latitude, longitude, accuracy }),
      unknown,
      { maximumAge: Number.POSITIVE_INFINITY, timeout: POSITION_TIMEOUT_MS },
    );
  });
}
