import { hasCode } from "../../base/errors.js";
import { emptyReport, type Notice } from "../../base/report.js";
import { partitionsApart } from "../../driver/bidi/stubs.js";
import { ignoreGone } from "../../driver/cdp/session.js";
import { type Driver, type NewTab, STUB_PATH } from "../../driver/driver.js";
import { PageError } from "../../driver/frame.js";
import { disconnected } from "../../driver/rpc.js";
import { statedSameSite } from "../../formats/cookie-fields.js";
import { toPlaywrightCookie } from "../../formats/playwright-state.js";
import { cookieId } from "../../session/cookies.js";
import { readCookies } from "../../session/loose-cookie.js";
import type { PSPCookie } from "../../session/schema.js";
import { webOrigin } from "../../session/storage-key.js";
import { partitioningNotices } from "../shared/partitioning.js";
import { isBlank } from "../shared/shape.js";
import { firstTabIn } from "../shared/wrap.js";
import { loadPage, type Stubs, serveStubs, siteTab } from "./api-pages.js";
import { call } from "./call.js";
import { type Context, type Page, serverSide } from "./shapes.js";

const NO_CDP: Notice = {
  code: "launcher_setting",
  message:
    "This browser has no CDP, so PSP works through Playwright's own API. That hides a cookie's priority and whether it named a SameSite, and a site's service worker may see PSP's visit.",
};

interface Place {
  page: Page | undefined;
  gone: Promise<void>;
  everyOrigin(): string[] | undefined;
}

/** A driver on Playwright's public API alone, for its Firefox and WebKit. Its stubs are ordinary pages. */
export function apiDriver(context: Context, { page: given, gone, everyOrigin }: Place): Driver {
  const engine = context.browser()?.browserType().name() ?? "unknown";
  const own = new Set<Promise<Page>>();
  const owned = new WeakSet<Page>();
  let closing = false;
  let trial: Promise<boolean> | undefined;

  const drop = async (opening: Promise<Page>): Promise<void> => {
    await opening.then((page) => call(context, "close", page.close())).catch(ignoreGone);
    own.delete(opening);
  };
  const open = async (): Promise<{ stubs: Stubs; page: Page; close(): Promise<void>; keep(): void }> => {
    if (closing) throw disconnected();
    const opening = call(context, "newPage", context.newPage());
    own.add(opening);
    const page = await opening;
    owned.add(page);
    const keep = (): void => {
      own.delete(opening);
      owned.delete(page);
    };
    return { page, stubs: await serveStubs(page, engine), close: () => drop(opening), keep };
  };
  const isPartitioned = (): Promise<boolean> =>
    (trial ??= open().then(({ stubs, close }) => partitionsApart(stubs).catch(unlessBlocked).finally(close)));
  const asTab = ({ page, stubs, close, keep }: Awaited<ReturnType<typeof open>>): NewTab => ({
    close,
    visit: async (key) =>
      key.topLevelSite === undefined || (await isPartitioned()) ? stubs.visit(key) : undefined,
    async handOver(url) {
      await stubs.stop();
      keep();
      return loadPage(page, url);
    },
  });
  const openTab = async (): Promise<NewTab> => asTab(await open());

  const driver: Driver = {
    ...cookieJar(context, engine),
    closed: gone,
    openTab,
    openStubPage: openTab,
    applyContext: async () => ({ reach: "context", applied: [] }),
    describe: async () => ({
      source: { type: "playwright", captureMethod: "api" },
      product: engine,
      notices: [NO_CDP, ...partitioningNotices(await isPartitioned())],
    }),
    async listStorageKeys() {
      const seen = everyOrigin();
      // A persistent context also holds what earlier runs left, and no list names a partition.
      const fresh = serverSide(context)?._browserContextId !== undefined;
      const keys = (seen ?? [])
        .filter((origin) => !origin.endsWith(".invalid"))
        .map((origin) => ({ origin }));
      return { keys, complete: fresh && !(await isPartitioned()) };
    },
    async listTabs() {
      const partitioned = await isPartitioned();
      const shows = (page: Page): boolean => !!webOrigin(page.url()) && !page.url().endsWith(STUB_PATH);
      const pages = context.pages().filter((page) => !owned.has(page) && shows(page));
      return pages.map((page) => siteTab(page, partitioned));
    },
    async close() {
      closing = true;
      await Promise.all([...own].map(drop));
    },
  };
  return firstTabIn(driver, async () => {
    if (!given || !isBlank(given.url())) return undefined;
    const stubs = await serveStubs(given, engine);
    const giveBack = async (): Promise<void> => {
      await loadPage(given, "about:blank").then(stubs.stop).catch(ignoreGone);
    };
    return asTab({ page: given, stubs, close: giveBack, keep() {} });
  });
}

/** A browser that denies a third-party frame its storage keeps no partitions either. */
function unlessBlocked(error: unknown): false {
  if (error instanceof PageError && error.errorName === "SecurityError") return false;
  throw error;
}

function cookieJar(context: Context, engine: string): Pick<Driver, "getCookies" | "setCookies"> {
  // Playwright sets a cookie with no SameSite, but then shows it with one.
  const unspecified = new Set<string>();
  const add = async (cookies: PSPCookie[]): Promise<void> => {
    const given = cookies.map((cookie) => ({
      ...toPlaywrightCookie(cookie),
      sameSite: statedSameSite(cookie),
    }));
    try {
      await call(context, "addCookies", context.addCookies(given));
    } catch (error) {
      if (!hasCode(error, "browser_error")) throw error;
      // One bad cookie fails the whole call.
      if (cookies.length > 1) for (const cookie of cookies) await add([cookie]);
    }
  };
  return {
    async getCookies(losses) {
      const records = await call(context, "cookies", context.cookies());
      const cookies = readCookies(records, { ...emptyReport(), losses }, { hasCrossSiteAncestor: true });
      return cookies.map((cookie) =>
        unspecified.has(cookieId(cookie))
          ? { ...cookie, sameSite: "Lax", sameSiteUnspecified: true }
          : cookie,
      );
    },
    async setCookies(cookies) {
      for (const cookie of cookies) if (cookie.sameSiteUnspecified) unspecified.add(cookieId(cookie));
      // The other engines would set a partitioned cookie without its partition.
      await add(cookies.filter(({ partitionKey }) => !partitionKey || engine === "chromium"));
    },
  };
}
