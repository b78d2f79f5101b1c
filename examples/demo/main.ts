// Logs in with one browser, and carries the login to another through an encrypted file.
import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium, type Page } from "playwright-core";
import { runChild } from "../../src/system/child.js";
import { readSettings } from "../../src/system/settings.js";
import { chromiumWithPort } from "../../tests/support/port-browser.js";
import { startDemoSite } from "./site.js";

const PSP = fileURLToPath(new URL("../../dist/cli/main.cjs", import.meta.url));
const folder = await mkdtemp(join(tmpdir(), "psp-demo-"));
const env = { ...process.env, PSP_ENCRYPTION_KEY: randomBytes(32).toString("base64") };

async function psp(...args: string[]) {
  console.log(`\n$ psp ${args.join(" ")}`);
  const status = await runChild(process.execPath, [PSP, ...args], { env, cwd: folder });
  if (status !== 0) throw new Error(`psp ${args[0]} failed.`);
}

/** Playwright stands in for the person here. It lets go, and the tab is closed, before PSP attaches. */
async function serverSays(browserUrl: string, act: (page: Page) => Promise<unknown>) {
  const browser = await chromium.connectOverCDP(browserUrl);
  const page = await browser.contexts()[0].newPage();
  await act(page);
  const answer = await page.locator("h1:not(:empty)").innerText();
  await page.close();
  await browser.close();
  return answer;
}

try {
  using site = await startDemoSite();
  await using first = await chromiumWithPort({ headless: true }, readSettings(process.env));
  await using second = await chromiumWithPort({ headless: true }, readSettings(process.env));
  const visit = (page: Page) => page.goto(site.url);

  console.log(`A local site at ${site.url} needs an HttpOnly cookie and a token in IndexedDB.\n`);
  const loggedIn = await serverSays(first.httpUrl, async (page) => {
    await page.goto(`${site.url}/login`);
    await page.getByLabel("User").fill("demo-user");
    await page.getByRole("button").click();
  });
  console.log(`Browser 1 logs in.     The server says: ${loggedIn}`);
  console.log(`Browser 2 is new.      The server says: ${await serverSays(second.httpUrl, visit)}`);

  await psp("capture", "--browser-url", first.httpUrl, "--output", "demo.psp.enc");
  await psp("restore", "--session", "demo.psp.enc", "--browser-url", second.httpUrl);

  const restored = await serverSays(second.httpUrl, visit);
  console.log(`\nBrowser 2 comes back.  The server says: ${restored}`);
  if (restored !== "logged in as demo-user") process.exitCode = 1;
} finally {
  await rm(folder, { recursive: true, force: true });
}
