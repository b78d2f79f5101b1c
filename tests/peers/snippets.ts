import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium as playwright } from "playwright-core";
import { type LoginSite, logInWith, userIn } from "../adapters/support.js";
import { headlessShell } from "../support/shell.js";
import { chromium, tabOf } from "./puppeteer.js";

// The code of the specification's section 4, word for word. Sections 4.2 and 4.3 each show a
// capture and a restore in one block, so each half runs with the block's import.

const PLAYWRIGHT_IN = `import { playwrightToPSP } from '@psp/adapters';

const playwrightState = await context.storageState();
const pspSession = playwrightToPSP(playwrightState, {
  name: "My Session",
  source: { type: "playwright", captureMethod: "storage-state" }
});`;

const PLAYWRIGHT_OUT = `import { pspToPlaywright } from '@psp/adapters';

const playwrightState = pspToPlaywright(pspSession);
const context = await browser.newContext({ storageState: playwrightState });`;

const PUPPETEER = `import { pspToPuppeteer, puppeteerToPSP } from '@psp/adapters';`;
const PUPPETEER_IN = `${PUPPETEER}
const cookies = await page.cookies();
const pspSession = puppeteerToPSP(cookies, { name: "Session" });`;
const PUPPETEER_OUT = `${PUPPETEER}
const cookies = pspToPuppeteer(pspSession);
await page.setCookie(...cookies);`;

const CDP = `import { cdpToPSP, pspToCDP } from '@psp/adapters';`;
const CDP_IN = `${CDP}
const { cookies } = await cdpClient.send('Network.getAllCookies');
const pspSession = cdpToPSP(cookies, localStorage, indexedDB);`;
const CDP_OUT = `${CDP}
const cdpCookies = pspToCDP(pspSession);
await cdpClient.send('Network.setCookies', { cookies: cdpCookies });`;

const BROWSERBASE = `import { browserbaseToPSP } from '@psp/adapters';

const context = await browserbase.getContext(contextId);
const pspSession = browserbaseToPSP(context);`;

const ONE_LINE = `import { capture } from '@psp/core';
import { restore } from '@psp/adapters';
await restore(page, await capture(source));`;

/** `project` is a folder in which both packages are installed. */
export async function specification(site: LoginSite, project: string) {
  let count = 0;
  /** Runs a snippet as a module of the project, with its free names given, and returns one of its own. */
  async function run(snippet: string, given: object, result = "") {
    const file = join(project, `snippet-${++count}.mjs`);
    writeFileSync(
      file,
      `const { ${Object.keys(given)} } = globalThis.given;\n${snippet}\nexport { ${result} };`,
    );
    Object.assign(globalThis, { given });
    return (await import(pathToFileURL(file).href))[result];
  }
  const { cookie, sso, indexeddb, "encrypted-local-storage": local } = site.logins;
  {
    await using browser = await playwright.launch({ executablePath: await headlessShell() });
    const source = await browser.newPage();
    await logInWith(site, source);
    const pspSession = await run(PLAYWRIGHT_IN, { context: source.context() }, "pspSession");
    assert.equal(pspSession.name, "My Session");
    const page = await (await run(PLAYWRIGHT_OUT, { browser, pspSession }, "context")).newPage();
    assert.equal(await userIn(page, local.url), "ada-encrypted-local-storage");
    assert.equal(await userIn(page, indexeddb.url), null);
    await run(ONE_LINE, { page, source });
    assert.equal(await userIn(page, indexeddb.url), "ada-indexeddb");
  }

  await using browser = await chromium();
  const newPage = async () => (await browser.createBrowserContext()).newPage();
  const [source, second, third] = [await newPage(), await newPage(), await newPage()];
  await logInWith(site, tabOf(source));
  await source.goto(cookie.url);
  await run(PUPPETEER_OUT, {
    page: second,
    pspSession: await run(PUPPETEER_IN, { page: source }, "pspSession"),
  });
  assert.equal(await userIn(tabOf(second), cookie.url), "ada-cookie");

  const stores = { localStorage: { [cookie.origin]: { theme: "dark" } }, indexedDB: [] };
  const pspSession = await run(
    CDP_IN,
    { cdpClient: await source.createCDPSession(), ...stores },
    "pspSession",
  );
  assert.deepEqual(pspSession.origins[0].localStorage, [{ key: "theme", value: "dark" }]);
  await run(CDP_OUT, { cdpClient: await third.createCDPSession(), pspSession });
  assert.equal(await userIn(tabOf(third), sso.url), "ada-sso");

  // The SDK has no getContext. What it does give for a context holds no cookies, and PSP says what to run.
  const getContext = async (id: string) => ({ id, projectId: "project", createdAt: "2026-01-01T00:00:00Z" });
  await assert.rejects(run(BROWSERBASE, { browserbase: { getContext }, contextId: "abc" }), {
    fix: /psp capture --provider browserbase --id abc/,
  });
}
