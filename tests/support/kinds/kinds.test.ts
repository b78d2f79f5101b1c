import { chromium } from "playwright-core";
import { expect, test } from "vitest";
import { findBrowser } from "../../../src/browsers/find.js";
import { readSettings } from "../../../src/system/settings.js";
import { personFor, startBrowser, visit } from "../browser.js";
import { KINDS, startKindsSite } from "./index.js";

test("a blank Chromium has none of the 43 kinds, a planted one has all, and damage shows", async () => {
  expect(new Set(KINDS).size).toBe(43);
  await using site = await startKindsSite();
  await using browser = await startBrowser();
  const { person } = browser;
  expect((await site.check(person)).present).toEqual([]);
  await site.plant(person, { attach: () => person.disconnect() });
  expect((await site.check(person)).missing).toEqual([]);

  await visit(person, `${site.origins.widget}/blank`, async (tab) => {
    await tab.evaluate((value) => localStorage.setItem("widget", value), `${site.marker}-widget`);
    await tab.goto(`${site.origins.app}/blank`);
    await tab.evaluate(`document.cookie = "strict=${site.marker}-strict; Path=/; SameSite=Lax"`);
  });
  // Nothing else is missing, so the first check left the key counter alone.
  expect((await site.check(person)).missing).toEqual([
    "cookie: SameSite Strict",
    "localStorage: partitioned",
  ]);
});

test("Chromium holds all the kinds over HTTPS", async () => {
  await using site = await startKindsSite({ https: true });
  await using browser = await startBrowser({ args: site.browserArgs });
  await site.plant(browser.person);
  expect((await site.check(browser.person)).missing).toEqual([]);
});

test("Firefox holds all but two kinds of cookie, across two BiDi sessions", async () => {
  await using site = await startKindsSite();
  await using browser = await startBrowser({ name: "firefox" });
  await site.plant(browser.person);
  await browser.person.disconnect();
  expect((await site.check(browser.person)).missing).toEqual(["cookie: nameless", "cookie: priority"]);
});

test("a Playwright context holds all but partitioned storage, which Playwright turns off", async () => {
  await using site = await startKindsSite();
  await using browser = await chromium.launch({
    executablePath: findBrowser(readSettings(process.env)).executable,
  });
  const person = personFor(await browser.newContext());
  await site.plant(person);
  expect((await site.check(person)).missing).toEqual(["localStorage: partitioned", "IndexedDB: partitioned"]);
});
