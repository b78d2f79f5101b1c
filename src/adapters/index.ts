import { PspError } from "../base/errors.js";
import type { Driver } from "../driver/driver.js";
import { isPlaywrightContext, playwrightDriver } from "./playwright.js";

/** A driver for a framework's object, which is recognised by its shape. */
export async function driverFor(target: unknown): Promise<Driver> {
  if (isPlaywrightContext(target)) return playwrightDriver(target);
  throw new PspError(
    "bad_usage",
    "That is not a browser that PSP can work with.",
    "Pass a debugging address such as http://127.0.0.1:9222, or a Playwright context.",
  );
}
