import { expect, test } from "vitest";
import { startLightBrowser } from "../light-browser.js";
import { LOGIN_SHAPES, startLoginSite } from "./index.js";

test("in each shape of login, the server decides who is logged in", async () => {
  await using site = await startLoginSite();
  await using browser = await startLightBrowser();
  const { person } = browser;
  for (const shape of LOGIN_SHAPES) {
    const login = site.logins[shape];
    expect(await login.currentUser(person), shape).toBeNull();
    await login.logIn(person, `ada of ${shape}`);
    expect(await login.currentUser(person)).toBe(`ada of ${shape}`);
  }
  site.revokeAll();
  for (const shape of LOGIN_SHAPES) expect(await site.logins[shape].currentUser(person), shape).toBeNull();
});
