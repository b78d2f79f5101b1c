import assert from "node:assert/strict";
import { chromium } from "patchright-core";
import { capture, restore } from "../../src/index.js";
import { assertLoggedIn, type LoginSite, logInWith, unheard } from "../adapters/support.js";
import { codesOf } from "../support/sessions.js";
import { headlessShell } from "../support/shell.js";

export async function logins(site: LoginSite) {
  await using browser = await chromium.launch({ executablePath: await headlessShell() });
  // Patchright evaluates in a world of its own unless told otherwise.
  const tabOf = (page: any) => ({
    goto: (url: string) => page.goto(url, { waitUntil: "commit" }),
    evaluate: (script: unknown) => page.evaluate(script, undefined, {}, false),
  });
  const [source, target] = [await browser.newPage(), await browser.newPage()];
  await logInWith(site, tabOf(source));
  const session = await unheard(site, () => capture(source.context(), { strict: true }));
  assert.ok(!codesOf(session.report.notices).includes("origins_incomplete"));
  await restore(target, session, { strict: true });
  await assertLoggedIn(site, tabOf(target));
}
