import type { BrowserContext, Page } from "playwright-core";
import { openIn, type Person, tabOver } from "./person.js";

/** A person at a Playwright context on Chromium. */
export function personFor(context: BrowserContext): Person {
  const tab = (page: Page) =>
    tabOver({
      url: async () => page.url(),
      navigate: async (url) => void (await page.goto(url, { waitUntil: "commit" })),
      run: (expression) => page.evaluate(expression),
      close: () => page.close(),
    });

  return {
    open: async (url) => openIn(tab(await context.newPage()), url),
    tabs: async () => context.pages().map(tab),
    async cookies() {
      // context.cookies() hides the priority and an unspecified SameSite.
      const page = await context.newPage();
      try {
        return (await (await context.newCDPSession(page)).send("Network.getAllCookies")).cookies;
      } finally {
        await page.close();
      }
    },
    // The context belongs to the caller.
    disconnect: async () => {},
  };
}
