import { expect, test } from "vitest";
import { capture } from "../../src/index.js";
import { startBrowser } from "../support/browser.js";
import { tempDir } from "../support/temp.js";
import { installed, startCookieSite } from "./support.js";

test("an origin whose only storage is a database is found in a closed profile", async () => {
  using data = tempDir();
  await using site = await startCookieSite();
  await using browser = await startBrowser({ userDataDir: data.path });
  const origin = site.origin("app.localhost");
  const tab = await browser.person.open(origin);
  await tab.evaluate('new Promise((done) => { indexedDB.open("login", 3).onsuccess = () => done(true); })');
  await browser.close();

  const session = await capture({ browser: installed.name, profile: data.path });
  expect(session.indexedDB).toMatchObject([{ origin, name: "login", version: 3 }]);
});
