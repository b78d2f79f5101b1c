import { hasCode, PspError } from "../../base/errors.js";
import { isLoopback } from "../../session/site.js";
import { ignoreGone } from "../cdp/session.js";
import { listenParsed } from "../channel.js";
import { disconnected, RpcChannel } from "../rpc.js";
import { type ConnectOptions, openSocket } from "../socket.js";
import type { BidiConnection } from "./connection.js";

const END_TIMEOUT_MS = 5000;

/** Starts a session of PSP's own at a `ws://HOST:PORT/session` URL. */
export async function connectBidi(url: URL, options: ConnectOptions = {}): Promise<BidiConnection> {
  const socket = await openSocket(url, options);
  const channel = new RpcChannel((message) => socket.send(message));
  listenParsed(socket, (message) => channel.receive(message));
  const closed = socket.closed.then(() => channel.fail(disconnected()));
  const send: BidiConnection["send"] = (method, params, timeoutMs) =>
    channel.send(method, params, timeoutMs) as never;

  // By default a session dismisses every dialog, the person's own included.
  const alwaysMatch = { unhandledPromptBehavior: { default: "ignore" as never } };
  const { capabilities } = await send("session.new", { capabilities: { alwaysMatch } }).catch(
    async (error: unknown) => {
      const status = await send("session.status", {}, END_TIMEOUT_MS).catch(ignoreGone);
      await socket.close();
      throw hasCode(error, "browser_error") && status?.ready === false ? busy(url) : error;
    },
  );
  const folder: unknown = capabilities["moz:profile"];
  return {
    send,
    on: (event, listener) => channel.on(event, listener),
    browserVersion: capabilities.browserVersion,
    profileFolder: typeof folder === "string" && isLoopback(url.hostname) ? folder : undefined,
    closed,
    async close() {
      // Firefox keeps a session whose socket has closed, and then admits nobody until it restarts.
      await send("session.end", {}, END_TIMEOUT_MS).catch(ignoreGone);
      await socket.close();
    },
  };
}

function busy(url: URL): PspError {
  return new PspError(
    "browser_busy",
    `Another program is controlling the Firefox at ${url.host}, which allows one at a time.`,
    "Let that program finish or disconnect. If it has already gone without ending its session, restart Firefox.",
  );
}
