import type { Protocol } from "devtools-protocol";
import type { Browser, BrowserContext, CDPSession } from "playwright-core";
import * as psp from "../../../src/adapters.js";

// Never run: types.test.ts compiles it against the frameworks' own types.
export async function snippets(browser: Browser, context: BrowserContext, client: CDPSession) {
  const session = psp.playwrightToPSP(await context.storageState(), {
    name: "My Session",
    source: { type: "playwright", captureMethod: "storage-state" },
  });
  await browser.newContext({ ...psp.playwrightOptions(session), storageState: psp.pspToPlaywright(session) });
  await context.addCookies(psp.pspToPlaywright(session).cookies);
  const { cookies } = await client.send("Network.getAllCookies");
  await client.send("Network.setCookies", { cookies: psp.pspToCDP(psp.cdpToPSP(cookies, {}, [])) });
  return psp.pspToCDP(session) satisfies Protocol.Network.CookieParam[];
}
