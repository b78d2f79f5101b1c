import { borrowCdp, type ForeignSession } from "../driver/cdp/borrow.js";
import { cdpDriver } from "../driver/cdp/driver.js";
import type { Driver } from "../driver/driver.js";

interface Page {
  close(): Promise<void>;
}

interface Context {
  browser(): { newBrowserCDPSession(): Promise<ForeignSession> };
  newCDPSession(page: Page): Promise<ForeignSession>;
  pages(): Page[];
  newPage(): Promise<Page>;
  once(event: "close", listener: () => void): unknown;
  storageState(): Promise<{ origins: { origin: string }[] }>;
}

export function isPlaywrightContext(target: unknown): target is Context {
  return typeof (target as Partial<Context> | undefined)?.newCDPSession === "function";
}

export async function playwrightDriver(context: Context): Promise<Driver> {
  const contextId = await idOf(context);
  const gone = new Promise<void>((resolve) => context.once("close", resolve));
  const driver = await cdpDriver(borrowCdp(await context.browser().newBrowserCDPSession(), gone), contextId);
  return {
    ...driver,
    async listStorageKeys() {
      // The browser does not list the localStorage of a context that is not its default one.
      const listing = await driver.listStorageKeys();
      if (listing.complete) return listing;
      const { origins } = await context.storageState();
      return {
        ...listing,
        keys: [...listing.keys, ...origins.map(({ origin }) => ({ origin }))],
        complete: true,
      };
    },
  };
}

async function idOf(context: Context): Promise<string> {
  const [open] = context.pages();
  const page = open ?? (await context.newPage());
  try {
    const session = await context.newCDPSession(page);
    const { targetInfo } = (await session.send("Target.getTargetInfo")) as {
      targetInfo: { browserContextId: string };
    };
    await session.detach();
    return targetInfo.browserContextId;
  } finally {
    if (!open) await page.close();
  }
}
