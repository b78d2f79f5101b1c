export type { BrowserUseState } from "./formats/browser-use.js";
export type { CdpCookie } from "./formats/cdp.js";
export {
  browserbaseToPSP,
  browserUseToPSP,
  cdpToPSP,
  gologinToPSP,
  playwrightOptions,
  playwrightToPSP,
  pspToBrowserUse,
  pspToCDP,
  pspToPlaywright,
  pspToPuppeteer,
  pspToSelenium,
  pspToSkyvern,
  pspToStagehand,
  puppeteerToPSP,
  seleniumToPSP,
  skyvernToPSP,
  stagehandToPSP,
} from "./formats/converters.js";
export type { PlaywrightOptions } from "./formats/playwright/options.js";
export type { PlaywrightState } from "./formats/playwright-state.js";
export type { PuppeteerCookie } from "./formats/puppeteer.js";
export type { ImportOptions } from "./formats/read.js";
export type { SeleniumCookie } from "./formats/selenium.js";
export type { SkyvernState } from "./formats/skyvern.js";
export type { StagehandCookie } from "./formats/stagehand.js";
export { capture, restore } from "./index.js";
