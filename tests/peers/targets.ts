import type * as stagehand from "@browserbasehq/stagehand";
import type * as patchright from "patchright-core";
import type * as puppeteer from "puppeteer-core";
import type * as selenium from "selenium-webdriver";

export type { puppeteer, selenium, stagehand };

/** Every object of these tools that the manual says `capture` and `restore` take. */
export type PeerTarget =
  | patchright.Browser
  | patchright.BrowserContext
  | patchright.Page
  | puppeteer.Browser
  | puppeteer.BrowserContext
  | puppeteer.Page
  | selenium.WebDriver
  | selenium.ThenableWebDriver
  | stagehand.Stagehand
  | stagehand.Stagehand["browser"]
  | stagehand.BrowserContext
  | stagehand.Page;
