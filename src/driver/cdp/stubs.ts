import type { StorageKey } from "../../session/schema.js";
import { keyLabel } from "../../session/storage-key.js";
import { STUB_HTML, STUB_PATH } from "../driver.js";
import { type Frame, PageError, STUB_CALL_MS } from "../frame.js";
import { stubRoute } from "../stub-route.js";
import { installFrame, localFrames, storageKeyOf } from "./frames.js";
import { type BrowserSession, type CdpSession, ignoreGone } from "./session.js";

const STUB_RESPONSE = {
  responseCode: 200,
  responseHeaders: [
    { name: "content-type", value: "text/html" },
    { name: "cache-control", value: "no-store" },
  ],
  body: Buffer.from(STUB_HTML).toString("base64"),
};

export interface Stubs {
  visit(key: StorageKey): Promise<Frame | undefined>;
  /** Gives the page back to the network. */
  stop(): Promise<void>;
}

/** Makes a page answer its own navigations with a stub, so that the site never hears of them. */
export async function serveStubs(browser: BrowserSession, page: CdpSession): Promise<Stubs> {
  let expected = "";
  let servedFrameId = "";
  const listening: (() => void)[] = [];

  const intercept = async (session: CdpSession): Promise<void> => {
    const off = session.on("Fetch.requestPaused", ({ requestId, request, frameId }) => {
      if (request.url === expected) servedFrameId = frameId;
      // Chromium may try https first for an http page. Refusing that makes it fall back.
      const answer =
        request.url === expected
          ? session.send("Fetch.fulfillRequest", { requestId, ...STUB_RESPONSE })
          : session.send("Fetch.failRequest", { requestId, errorReason: "ConnectionRefused" });
      answer.catch(ignoreGone);
    });
    listening.push(off);
    await Promise.all([
      // Documents only: registering a service worker has to reach the site for its script.
      session.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] }),
      // Without Network.enable the bypass is ignored, and the site's worker answers.
      session.send("Network.enable", { maxTotalBufferSize: 0, maxResourceBufferSize: 0 }),
      session.send("Network.setBypassServiceWorker", { bypass: true }),
    ]);
  };
  await intercept(page);

  return {
    async visit(key) {
      const [top, ...inner] = stubRoute(key);
      expected = top + STUB_PATH;
      const { errorText } = await page.send("Page.navigate", { url: expected });
      if (errorText) throw new PageError(errorText);
      let session = page;
      let frame = await installFrame({ session }, top, STUB_CALL_MS);

      for (const origin of inner) {
        [expected, servedFrameId] = [origin + STUB_PATH, ""];
        await frame.call("embed", expected);
        const frameId = servedFrameId;
        if (!frameId) throw new PageError("FrameBlockedError");
        if ((await localFrames(session)).some(({ id }) => id === frameId)) {
          frame = await installFrame({ session, frameId }, origin, STUB_CALL_MS);
          continue;
        }
        // A frame in another process is a target with the frame's id. Listing makes the browser know it.
        await browser.send("Target.getTargets");
        session = await browser.attach(frameId);
        await intercept(session);
        frame = await installFrame({ session }, origin, STUB_CALL_MS);
      }
      if (inner.length === 0) return frame;
      // With partitioning off, this frame holds the origin's own storage, which is not what was asked for.
      const actual = await storageKeyOf(session, servedFrameId);
      return actual && keyLabel(actual) === keyLabel(key) ? frame : undefined;
    },

    async stop() {
      await Promise.all([
        page.send("Fetch.disable"),
        page.send("Network.setBypassServiceWorker", { bypass: false }),
      ]);
      for (const off of listening) off();
    },
  };
}
