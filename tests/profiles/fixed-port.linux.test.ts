import { expect, test } from "vitest";
import { capture } from "../../src/index.js";
import { startBrowser } from "../support/browser.js";
import { tempDir } from "../support/temp.js";
import { installed, SECRET, startCookieSite } from "./support.js";

test("a browser started with a fixed debugging port is read live, though it writes no port file", async () => {
  using data = tempDir();
  await using site = await startCookieSite();
  const freed = await startCookieSite();
  await freed.close();
  const args = [`--remote-debugging-port=${freed.port}`];
  await using browser = await startBrowser({ userDataDir: data.path, args });
  await browser.person.open(`${site.origin("app.localhost")}/login`);
  const session = await capture({ browser: installed.name, profile: data.file("Default") });
  expect(session.source.captureMethod).toBe("cdp");
  expect(session.cookies).toMatchObject([{ value: SECRET }]);
});
