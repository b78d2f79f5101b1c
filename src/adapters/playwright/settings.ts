import { ignoreCodes, PspError } from "../../base/errors.js";
import { defined } from "../../base/json.js";
import type { AppliedContext, ContextSettings, Driver } from "../../driver/driver.js";
import { aroundStubCalls } from "../shared/wrap.js";
import { call } from "./call.js";
import type { Context } from "./shapes.js";

/** Leaves emulation to Playwright, which owns it, and makes PSP's hidden pages obey the context's options. */
export function withSettings(driver: Driver, context: Context): Driver {
  const { userAgent, locale, timezoneId, colorScheme, serviceWorkers } = context._options ?? {};
  const scheme = colorScheme === "dark" || colorScheme === "light" ? colorScheme : undefined;
  const emulated = defined({ userAgent, locale, timezoneId, colorScheme: scheme });
  return {
    ...aroundStubCalls(driver, async (method, run) => {
      if (method === "registerWorker" && serviceWorkers === "block")
        throw new PspError("browser_error", "This context blocks service workers.", "Allow them.");
      return method === "readContext" ? { ...((await run()) as object), ...emulated } : run();
    }),
    applyContext: (settings) => apply(context, settings),
  };
}

async function apply(context: Context, settings: ContextSettings): Promise<AppliedContext> {
  const { permissions, geolocation, viewport } = settings;
  const made = context._options ?? {};
  // These can be chosen only when the context is made, as `playwrightOptions` does.
  const applied: AppliedContext["applied"] = (
    ["userAgent", "locale", "timezoneId", "colorScheme"] as const
  ).filter((name) => settings[name] === made[name]);
  // Playwright's defaults, where the context names none.
  if (!made.colorScheme && settings.colorScheme === "light") applied.push("colorScheme");
  const size = made.viewport ?? { width: 1280, height: 720 };
  if (viewport && Math.round(viewport.width) === size.width && Math.round(viewport.height) === size.height)
    applied.push("viewport");

  const succeeds = (name: string, work: Promise<unknown>): Promise<true | undefined> =>
    call(context, name, work).then(() => true, ignoreCodes("browser_error"));
  if (geolocation && (await succeeds("setGeolocation", context.setGeolocation(geolocation))))
    applied.push("geolocation");

  let all = true;
  for (const [origin, states] of Object.entries(permissions ?? {})) {
    // Playwright has no call to deny one, and grants nothing unasked.
    const granted = Object.keys(states).filter((name) => states[name] === "granted");
    if (granted.length === 0) continue;
    // A grant to an origin hides those that the context made to all of them.
    const names = [...granted, ...(made.permissions ?? [])];
    if (!(await succeeds("grantPermissions", context.grantPermissions(names, { origin })))) all = false;
  }
  if (all) applied.push("permissions");
  return { reach: "context", applied };
}
