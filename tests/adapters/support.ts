import assert from "node:assert/strict";
import { findBrowser } from "../../src/browsers/find.js";
import { readSettings } from "../../src/system/settings.js";
import { LOGIN_SHAPES, type startLoginSite } from "../support/logins/index.js";
import type { Tab } from "../support/person.js";
import { waitFor } from "../support/wait.js";

// Also loaded by the scenarios in tests/peers, which run outside Vitest.

export type LoginSite = Awaited<ReturnType<typeof startLoginSite>>;

export const executableOf = (name?: "firefox") => findBrowser(readSettings(process.env), name).executable;

/** Lets `await using` end something that has no disposal of its own. */
export const atEnd = (close: () => Promise<unknown>) => ({
  [Symbol.asyncDispose]: async () => void (await close()),
});

/** Whom the server recognises when this very tab goes to `url`. */
export async function userIn(
  tab: Pick<Tab, "evaluate"> & { goto(url: string): Promise<unknown> },
  url: string,
) {
  await tab.goto(url);
  const settled = () => tab.evaluate('"user" in window && { user: window.user }');
  return (await waitFor("the site to say who is logged in", settled)).user;
}

/** All five logins hold in one tab, the one that lives in sessionStorage included. */
export async function assertLoggedIn(site: LoginSite, tab: Parameters<typeof userIn>[0]) {
  for (const shape of LOGIN_SHAPES) assert.equal(await userIn(tab, site.logins[shape].url), `ada-${shape}`);
}

/** Runs a capture, and fails if the site hears of it. */
export async function unheard<T>(site: { requests: unknown[] }, work: () => Promise<T>) {
  site.requests.length = 0;
  const result = await work();
  assert.deepEqual(site.requests, []);
  return result;
}

/** Logs in to all five sites in one tab, ending on the one that lives in that tab. */
export async function logInWith(site: LoginSite, tab: Parameters<typeof userIn>[0]) {
  for (const shape of [
    ...LOGIN_SHAPES.filter((name) => name !== "session-storage"),
    "session-storage",
  ] as const)
    assert.equal(await userIn(tab, `${site.logins[shape].origin}/sign-in?user=ada-${shape}`), `ada-${shape}`);
}
