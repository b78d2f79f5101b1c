import { openIn, type Person, tabOver } from "./person.js";
import { openSocket, type Socket } from "./socket.js";
import { waitFor } from "./wait.js";

/** A person at a Chromium, in its default context or the given one. No CDP domain is ever enabled. */
export function cdpPerson(wsUrl: string, browserContextId?: string): Person {
  let connection: Promise<Socket> | undefined;
  const sessions = new Map<string, Promise<{ sessionId: string }>>();

  async function send(method: string, params?: object, sessionId?: string) {
    connection ??= openSocket(wsUrl);
    return (await connection).send(method, params, sessionId);
  }

  async function pages(): Promise<{ targetId: string; browserContextId: string }[]> {
    const { targetInfos } = await send("Target.getTargets");
    return targetInfos.filter((target: any) => target.type === "page");
  }

  function tab(targetId: string) {
    async function inTab(method: string, params: object) {
      if (!sessions.has(targetId))
        sessions.set(targetId, send("Target.attachToTarget", { targetId, flatten: true }));
      return send(method, params, (await sessions.get(targetId))!.sessionId);
    }
    return tabOver({
      url: async () => (await send("Target.getTargetInfo", { targetId })).targetInfo.url,
      async navigate(url) {
        const { errorText } = await inTab("Page.navigate", { url });
        if (errorText) throw new Error(`Could not open ${url}: ${errorText}`);
      },
      async run(expression) {
        const { result, exceptionDetails } = await inTab("Runtime.evaluate", {
          expression,
          awaitPromise: true,
        });
        if (exceptionDetails)
          throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
        return result.value;
      },
      async close() {
        await send("Target.closeTarget", { targetId });
        // Closing the last tab may end the browser.
        await waitFor(
          "the tab to close",
          async () =>
            (await connection)?.isClosed() || (await pages()).every((page) => page.targetId !== targetId),
        );
      },
    });
  }

  return {
    async open(url) {
      const { targetId } = await send("Target.createTarget", { url: "about:blank", browserContextId });
      return openIn(tab(targetId), url);
    },
    async tabs() {
      const { browserContextIds: others } = await send("Target.getBrowserContexts");
      const mine = (id: string) => (browserContextId ? id === browserContextId : !others.includes(id));
      return (await pages()).filter((page) => mine(page.browserContextId)).map((page) => tab(page.targetId));
    },
    cookies: async () => (await send("Storage.getCookies", { browserContextId })).cookies,
    async disconnect() {
      const open = connection;
      connection = undefined;
      sessions.clear();
      await (await open)?.close();
    },
  };
}
