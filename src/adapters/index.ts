import { badUsage } from "../base/errors.js";
import type { Driver } from "../driver/driver.js";
import { isPlaywright, playwrightDriver } from "./playwright/index.js";
import { isPuppeteer, puppeteerDriver } from "./puppeteer.js";
import { isSelenium, seleniumDriver } from "./selenium.js";
import { hasMethods } from "./shared/shape.js";
import { isStagehand, stagehandDriver } from "./stagehand.js";

/** A driver for a framework's object, which is recognised by its shape. Closing it leaves the object as it was. */
export async function driverFor(target: unknown): Promise<Driver> {
  // Selenium's own driver is a promise too, so it comes before the test for one.
  if (isSelenium(target)) return seleniumDriver(target);
  if (isStagehand(target)) return stagehandDriver(target);
  if (isPlaywright(target)) return playwrightDriver(target);
  if (isPuppeteer(target)) return puppeteerDriver(target);
  if (hasMethods(target, "then")) throw badUsage("The browser is still a promise.", "Await it first.");
  throw badUsage(
    "That is not a browser that PSP can work with.",
    "Pass a debugging address such as http://127.0.0.1:9222, a Playwright or Puppeteer context or page, a Selenium driver, or a Stagehand.",
  );
}
