import assert from "node:assert/strict";
import { localBrowser, Stagehand } from "@browserbasehq/stagehand";
import { pspToStagehand, stagehandToPSP } from "../../src/adapters.js";
import { capture, restore } from "../../src/index.js";
import {
  assertLoggedIn,
  atEnd,
  executableOf,
  type LoginSite,
  logInWith,
  unheard,
  userIn,
} from "../adapters/support.js";

/** No model is named, so nothing but the browser is ever contacted. */
async function start() {
  const browser = await localBrowser.launch({ executablePath: executableOf(), headless: true });
  return Object.assign(
    browser,
    atEnd(() => browser.close()),
  );
}

export async function logins(site: LoginSite) {
  await using source = await start();
  const stagehand = await Stagehand.create({ browser: source });
  await logInWith(site, (await source.context.pages())[0]);
  const session = await unheard(site, () => capture(stagehand, { strict: true }));
  assert.equal(session.extensions?.exactSource, "stagehand");
  for (const part of [source, source.context, (await source.context.pages())[0]])
    assert.deepEqual((await capture(part)).cookies, session.cookies);

  await using target = await start();
  assert.deepEqual((await capture(target)).cookies, []);
  const next = await Stagehand.create({ browser: target });
  await restore(next, session, { strict: true });
  const [page, ...others] = await target.context.pages();
  assert.deepEqual(others, []);
  await assertLoggedIn(site, page);

  await target.context.clearCookies();
  assert.equal(await userIn(page, site.logins.sso.url), null);
  await target.context.addCookies(pspToStagehand(stagehandToPSP(await source.context.cookies())));
  assert.equal(await userIn(page, site.logins.sso.url), "ada-sso");

  await Promise.all([stagehand.close(), next.close()]);
  await source.close();
  await assert.rejects(capture(stagehand), { code: "browser_disconnected" });
}
