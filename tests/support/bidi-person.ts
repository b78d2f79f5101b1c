import { openIn, type Person, tabOver } from "./person.js";
import { openSocket, type Socket } from "./socket.js";

const SAME_SITE: Record<string, string> = { strict: "Strict", lax: "Lax", none: "None" };

/** A person at a Firefox. It allows one session at a time: `disconnect()` before another client connects. */
export function bidiPerson(wsUrl: string): Person {
  let connection: Promise<Socket> | undefined;

  async function connect() {
    const socket = await openSocket(wsUrl);
    try {
      // The HTTPS test sites sign their own certificates.
      await socket.send("session.new", { capabilities: { alwaysMatch: { acceptInsecureCerts: true } } });
      return socket;
    } catch (error) {
      connection = undefined;
      await socket.close();
      throw error;
    }
  }

  async function send(method: string, params?: object) {
    connection ??= connect();
    return (await connection).send(method, params);
  }

  function tab(context: string) {
    return tabOver({
      url: async () =>
        (await send("browsingContext.getTree", { root: context, maxDepth: 0 })).contexts[0].url,
      navigate: (url) => send("browsingContext.navigate", { context, url, wait: "interactive" }),
      async run(expression) {
        const reply = await send("script.evaluate", { expression, target: { context }, awaitPromise: true });
        if (reply.type === "exception") throw new Error(reply.exceptionDetails.text);
        return reply.result.value;
      },
      close: () => send("browsingContext.close", { context }),
    });
  }

  return {
    open: async (url) => openIn(tab((await send("browsingContext.create", { type: "tab" })).context), url),
    async tabs() {
      const { contexts } = await send("browsingContext.getTree", { maxDepth: 0 });
      return contexts.map(({ context }: any) => tab(context));
    },
    async cookies() {
      const { cookies } = await send("storage.getCookies");
      return cookies.map((cookie: any) => ({
        ...cookie,
        value: cookie.value.value,
        expires: cookie.expiry ?? -1,
        sameSite: SAME_SITE[cookie.sameSite],
      }));
    },
    async disconnect() {
      const socket = await connection;
      connection = undefined;
      await socket?.send("session.end");
      await socket?.close();
    },
  };
}
