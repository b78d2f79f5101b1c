import type { BrowsingContext, Network } from "webdriver-bidi-protocol";
import type { StorageKey } from "../../session/schema.js";
import { ignoreGone } from "../cdp/session.js";
import { STUB_HTML, STUB_PATH } from "../driver.js";
import { type Frame, PageError, STUB_CALL_MS } from "../frame.js";
import { NEUTRAL_KEY, stubRoute } from "../stub-route.js";
import type { BidiConnection } from "./connection.js";
import { installFrame } from "./frames.js";

const HEADERS = {
  "content-type": "text/html",
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
};
const STUB_RESPONSE = {
  statusCode: 200,
  headers: Object.entries(HEADERS).map(([name, value]) => ({
    name,
    value: { type: "string" as const, value },
  })),
  body: { type: "string" as const, value: STUB_HTML },
};

export interface Stubs {
  /** For a partition, the frame has that key only if `partitionsApart` holds. */
  visit(key: StorageKey): Promise<Frame>;
  /** Gives the tab back to the network. */
  stop(): Promise<void>;
}

/**
 * A service worker gets a request before any intercept does, and BiDi cannot bypass it. But a
 * worker's scope is matched as a prefix of the URL, and no scope is a prefix of one with a user name.
 */
function stubUrl(origin: string): string {
  return origin.replace("://", "://psp@") + STUB_PATH;
}

/** Makes a tab answer its own navigations with a stub, so that the site never hears of them. */
export async function serveStubs(connection: BidiConnection, tab: string): Promise<Stubs> {
  const [{ subscription }, { intercept }] = await Promise.all([
    connection.send("session.subscribe", { events: ["network.beforeRequestSent"], contexts: [tab] }),
    connection.send("network.addIntercept", {
      phases: ["beforeRequestSent" as Network.InterceptPhase],
      contexts: [tab],
      // Stubs only: registering a service worker has to reach the site for its script.
      urlPatterns: [{ type: "pattern", pathname: STUB_PATH }],
    }),
  ]);
  const stopListening = connection.on("network.beforeRequestSent", ({ intercepts, request: { request } }) => {
    if (intercepts?.includes(intercept))
      connection.send("network.provideResponse", { request, ...STUB_RESPONSE }).catch(ignoreGone);
  });

  return {
    async visit(key) {
      const [top, ...inner] = stubRoute(key);
      const wait = "interactive" as BrowsingContext.ReadinessState;
      await connection.send("browsingContext.navigate", { context: tab, url: stubUrl(top), wait });
      let context: string | undefined = tab;
      let frame = await installFrame(connection, { context }, top, STUB_CALL_MS);
      for (const origin of inner) {
        await frame.call("embed", stubUrl(origin));
        const tree: BrowsingContext.GetTreeResult = await connection.send("browsingContext.getTree", {
          root: context,
        });
        context = tree.contexts[0]?.children?.[0]?.context;
        if (!context) throw new PageError("FrameBlockedError");
        frame = await installFrame(connection, { context }, origin, STUB_CALL_MS);
      }
      return frame;
    },

    async stop() {
      await Promise.all([
        connection.send("network.removeIntercept", { intercept }),
        connection.send("session.unsubscribe", { subscriptions: [subscription] }),
      ]).finally(stopListening);
    },
  };
}

/** Whether this Firefox partitions a frame's storage. No command says, so it is tried on no site's origin. */
export async function partitionsApart({ visit }: Stubs): Promise<boolean> {
  const entries = [{ key: "top", value: "" }];
  await (await visit(NEUTRAL_KEY)).call("writeWebStorage", { name: "sessionStorage", entries });
  const framed = await visit({ ...NEUTRAL_KEY, topLevelSite: "https://psp-top.invalid" });
  return (await framed.call("readWebStorage", "sessionStorage")).length === 0;
}
