import assert from "node:assert/strict";
import puppeteer from "puppeteer-core";

/** Attaches to a running bridge, answers a dialog late, and asks the browser to quit. */
export async function puppeteerAttaches(_: unknown, url: string, token: string, siteUrl: string) {
  const headers = { authorization: `Bearer ${token}` };
  const browser = await puppeteer.connect({ browserWSEndpoint: url, headers, defaultViewport: null });
  const page = await browser.newPage();
  await page.goto(siteUrl);
  assert.equal(await page.title(), "Files");
  // Long enough for the bridge to have dismissed it, if it would.
  page.once("dialog", (dialog) => void setTimeout(() => dialog.accept("typed"), 200));
  assert.equal(await page.evaluate("prompt('Code?')"), "typed");
  await assert.rejects(page.goto("file:///"), /PSP refused this/);
  await page.close();
  await browser.close();
}
