import type { BrowsingContext } from "webdriver-bidi-protocol";
import { webOrigin } from "../../session/storage-key.js";
import { closeOnFailure } from "../../system/cleanup.js";
import { waitAtMost } from "../../system/deadline.js";
import { ignoreGone } from "../cdp/session.js";
import { type ContextSettings, type Driver, type Setting, STUB_PATH, type StubPage } from "../driver.js";
import { type OpenedPage, OpenedPages } from "../opened-pages.js";
import type { BidiConnection } from "./connection.js";
import {
  chooseContainer,
  containerNotices,
  DEFAULT_CONTAINER,
  listContainers,
  type UserContext,
} from "./containers.js";
import { CookieJar } from "./cookies.js";
import { type Emulation, emulate } from "./emulation.js";
import { cookiePartitions, storedKeys } from "./profile-folder.js";
import { partitionsApart, type Stubs, serveStubs } from "./stubs.js";
import { leaveStub, siteTab } from "./tabs.js";

/** Firefox writes localStorage to disk, where origins are listed from, five seconds after a change. */
const FLUSH_MS = 6000;
const CLOSE_TAB_MS = 10_000;

/**
 * Drives one container of a Firefox: the default one, or the one with this user context id, name or
 * number. It owns `connection`.
 */
export function bidiDriver(connection: BidiConnection, choice: string = DEFAULT_CONTAINER): Promise<Driver> {
  return closeOnFailure(connection, async () =>
    driveContainer(connection, chooseContainer(await listContainers(connection), choice)),
  );
}

function driveContainer(connection: BidiConnection, container: UserContext): Driver {
  const { id: userContext } = container;
  const { profileFolder: folder } = connection;
  const tabs = new OpenedPages((context) =>
    connection.send("browsingContext.close", { context }, CLOSE_TAB_MS),
  );
  const serving = new Set<Stubs>();
  const emulations: Emulation[] = [];
  let forNewTabs: ContextSettings = {};
  let apart: Promise<boolean> | undefined;

  const siteTabs = async (): Promise<BrowsingContext.Info[]> => {
    const { contexts } = await connection.send("browsingContext.getTree", { maxDepth: 0 });
    return contexts.filter(
      ({ context, url }) => webOrigin(url) && !url.endsWith(STUB_PATH) && !tabs.owns(context),
    );
  };
  const onDisk = async (): ReturnType<typeof storedKeys> => (folder ? storedKeys(folder) : undefined);
  const jar = new CookieJar(connection, userContext, async () => [
    ...(await siteTabs()).map(({ url }) => url),
    ...(folder ? await cookiePartitions(folder) : []),
    ...((await onDisk()) ?? []).map(({ key }) => key.topLevelSite ?? key.origin),
  ]);

  /** Firefox has no hidden pages, so the nearest thing is a tab in the background. */
  const open = async (background: boolean): Promise<StubPage & { tab: OpenedPage; stubs: Stubs }> => {
    const params = { type: "tab" as BrowsingContext.CreateType, userContext, background };
    const tab = await tabs.add(async () => (await connection.send("browsingContext.create", params)).context);
    const stubs = await serveStubs(connection, tab.id);
    serving.add(stubs);
    return {
      tab,
      stubs,
      async visit(key) {
        if (key.topLevelSite === undefined) return stubs.visit(key);
        apart ??= open(true).then((page) => partitionsApart(page.stubs).finally(page.close));
        return (await apart) ? stubs.visit(key) : undefined;
      },
      async close() {
        // The tab goes first: with no intercept, a stub that is still loading would reach the site.
        await tab.close();
        if (serving.delete(stubs)) await stubs.stop().catch(ignoreGone);
      },
    };
  };

  return {
    closed: connection.closed,
    getCookies: (losses) => jar.read(losses),
    setCookies: (cookies) => jar.write(cookies),
    openStubPage: () => open(true),

    async describe() {
      const stored = ((await onDisk()) ?? []).map((item) => item.container);
      return {
        source: { type: "firefox", captureMethod: "api" },
        exactSource: "firefox-bidi",
        product: `Firefox/${connection.browserVersion}`,
        notices: userContext === DEFAULT_CONTAINER ? await containerNotices(connection, stored) : [],
      };
    },

    async listStorageKeys() {
      if (folder && !connection.atRest) await waitAtMost(connection.closed, FLUSH_MS);
      const stored = await onDisk();
      // Where the container's number is not known, the origins of all but the default one are tried.
      const own = (stored ?? []).filter((item) =>
        container.number === undefined ? item.container !== 0 : item.container === container.number,
      );
      return { keys: own.map(({ key }) => key), complete: stored !== undefined };
    },

    async listTabs() {
      const own = (await siteTabs()).filter((tab) => tab.userContext === userContext);
      return own.map((tab) => siteTab(connection, tab));
    },

    async openTab() {
      const { tab, stubs, visit, close } = await open(false);
      return {
        visit,
        close,
        async handOver(url) {
          await stubs.visit({ origin: new URL(url).origin });
          serving.delete(stubs);
          await stubs.stop();
          emulations.push(await emulate(connection, forNewTabs, { context: tab.id }));
          const failure = await leaveStub(connection, tab.id, url);
          tab.keep();
          return failure;
        },
      };
    },

    async applyContext(settings, stayAttached) {
      if (!stayAttached) {
        forNewTabs = settings;
        return { reach: "tabs", applied: Object.keys(settings) as Setting[] };
      }
      const emulation = await emulate(connection, settings, { userContext });
      emulations.push(emulation);
      return { reach: "attached", applied: emulation.applied };
    },

    async close() {
      await tabs.closeAll();
      await Promise.all([
        ...[...serving].map((stubs) => stubs.stop().catch(ignoreGone)),
        ...emulations.map(({ undo }) => undo()),
      ]);
      await connection.close();
    },
  };
}
