import { Mutex } from "async-mutex";
import { hasCode } from "../../base/errors.js";
import { ignoreGone } from "../../driver/cdp/session.js";
import { type SiteTab, STUB_HTML, STUB_PATH } from "../../driver/driver.js";
import { type Frame, frameOver, PageError, STUB_CALL_MS, TAB_CALL_MS } from "../../driver/frame.js";
import { stubRoute } from "../../driver/stub-route.js";
import { PAGE_SCRIPT } from "../../page/script.generated.js";
import type { StorageKey } from "../../session/schema.js";
import { siteOf } from "../../session/site.js";
import { keyLabel, webOrigin } from "../../session/storage-key.js";
import { call, reasonOf } from "./call.js";
import type { Handle, Page, PageFrame } from "./shapes.js";

const LOADED = { waitUntil: "domcontentloaded", timeout: 20_000 };

export interface Stubs {
  visit(key: StorageKey): Promise<Frame>;
  stop(): Promise<void>;
}

/** Makes a page answer its own navigations with a stub, so that no request reaches the site. */
export async function serveStubs(page: Page, engine: string): Promise<Stubs> {
  const context = page.context();
  const isStub = ({ pathname }: URL): boolean => pathname === STUB_PATH;
  // In Firefox, no service worker's scope covers a URL with a user name.
  const stubUrl = (origin: string): string =>
    (engine === "firefox" ? origin.replace("://", "://psp@") : origin) + STUB_PATH;
  const routing = page.route(isStub, (route) =>
    route.fulfill({ contentType: "text/html", body: STUB_HTML }).catch(ignoreGone),
  );
  await call(context, "route", routing);

  return {
    async visit(key) {
      const [top, ...inner] = stubRoute(key);
      await call(context, "goto", page.goto(stubUrl(top), LOADED));
      let place: PageFrame | undefined = page.mainFrame();
      let { frame } = await install(page, place, top, STUB_CALL_MS);
      for (const origin of inner) {
        await frame.call("embed", stubUrl(origin));
        place = place.childFrames()[0];
        if (!place) throw new PageError("FrameBlockedError");
        ({ frame } = await install(page, place, origin, STUB_CALL_MS));
      }
      return frame;
    },
    stop: () => call(context, "unroute", page.unroute(isStub)),
  };
}

/** Resolves to the reason if the page did not load. */
export function loadPage(page: Page, url: string): Promise<string | undefined> {
  const loading = page.goto(url, LOADED).then(() => undefined, reasonOf);
  return call(page.context(), "goto", loading);
}

export function siteTab(page: Page, partitioned: boolean): SiteTab {
  const handles: Handle[] = [];
  return {
    url: page.url(),
    async frames() {
      const found = new Map<string, { key: StorageKey; frame: Frame }>();
      for (const { place, key } of webFrames(page.mainFrame(), [], partitioned)) {
        if (found.has(keyLabel(key))) continue;
        try {
          const { frame, handle } = await install(page, place, key.origin, TAB_CALL_MS);
          handles.push(handle);
          found.set(keyLabel(key), { key, frame });
        } catch (error) {
          // A frame may have gone since the listing, or be sandboxed and so have no storage.
          if (place === page.mainFrame() || !hasCode(error, "browser_error")) throw error;
        }
      }
      return [...found.values()];
    },
    reload: async () => void (await call(page.context(), "reload", page.reload(LOADED))),
    async release() {
      const disposing = Promise.all(handles.splice(0).map((handle) => handle.dispose()));
      await call(page.context(), "dispose", disposing, TAB_CALL_MS).catch(ignoreGone);
    },
  };
}

function webFrames(
  place: PageFrame,
  above: string[],
  partitioned: boolean,
): { place: PageFrame; key: StorageKey }[] {
  const origin = webOrigin(place.url());
  const sites = origin ? [...above, siteOf(origin)] : above;
  const inner = place.childFrames().flatMap((child) => webFrames(child, sites, partitioned));
  if (!origin) return inner;
  const topLevelSite = partitioned && new Set(sites).size > 1 ? sites[0] : undefined;
  return [{ place, key: topLevelSite ? { origin, topLevelSite } : { origin } }, ...inner];
}

type PageScript = { call(method: string, text: string): Promise<string> };

async function install(
  page: Page,
  place: PageFrame,
  origin: string,
  timeoutMs: number,
): Promise<{ frame: Frame; handle: Handle }> {
  const run = <T>(work: Promise<T>): Promise<T> => call(page.context(), "evaluate", work, timeoutMs);
  const handle = await run(place.evaluateHandle(`self.origin===${JSON.stringify(origin)}&&${PAGE_SCRIPT}`));
  if (!(await run(handle.evaluate((script: PageScript | false) => script !== false, undefined))))
    throw new PageError("WrongOriginError");
  // Playwright does not promise to keep overlapping calls in order, so each waits for the one before.
  const mutex = new Mutex();
  const frame = frameOver((method, text) =>
    mutex.runExclusive(() =>
      run(
        handle.evaluate((script: PageScript, given) => script.call(given.method, given.text), {
          method,
          text,
        }),
      ),
    ),
  );
  return { frame, handle };
}
