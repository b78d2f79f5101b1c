import type * as playwright from "playwright-core";
import type { Target } from "../../../src/index.js";
import type { PeerTarget } from "../../peers/targets.js";

// Never run: types.test.ts compiles it against the frameworks' own types.

export const accepted = (
  target: playwright.Browser | playwright.BrowserContext | playwright.Page | PeerTarget,
): Target => target;

// @ts-expect-error An object of no framework.
export const plain: Target = { foo: 1 };
// @ts-expect-error The same, where the check for unknown fields does not apply.
export const passedOn = (target: { foo: 1 }): Target => target;
// @ts-expect-error A page that was not awaited.
export const promised = (target: Promise<playwright.Page>): Target => target;
// @ts-expect-error A part of a page.
export const locator = (target: playwright.Locator): Target => target;
