import type { Protocol } from "devtools-protocol";
import { type Channel, listenParsed } from "../channel.js";
import { disconnected, RpcChannel } from "../rpc.js";
import { type ConnectOptions, openSocket } from "../socket.js";
import { type BrowserSession, type CdpSession, ignoreGone, targetGone } from "./session.js";

export function sessionOver(channel: RpcChannel): CdpSession {
  return {
    send: (method, params, timeoutMs) => channel.send(method, params, timeoutMs) as never,
    on: (event, listener) => channel.on(event, listener),
  };
}

/** A connection of PSP's own to a browser's WebSocket URL. */
export async function connectCdp(url: URL, options: ConnectOptions = {}): Promise<Required<BrowserSession>> {
  return cdpOver(await openSocket(url, options));
}

export function cdpOver(connection: Channel): Required<BrowserSession> {
  const root = new RpcChannel((message) => connection.send(message));
  const targets = new Map<string, RpcChannel>();
  const everyChannel = (): RpcChannel[] => [root, ...targets.values()];
  let open = true;

  listenParsed(connection, (message) => {
    if (message.method === "Target.detachedFromTarget") {
      const { sessionId } = message.params as Protocol.Target.DetachedFromTargetEvent;
      targets.get(sessionId)?.fail(targetGone());
      targets.delete(sessionId);
    }
    if (message.sessionId) targets.get(message.sessionId)?.receive(message);
    else for (const channel of message.error ? everyChannel() : [root]) channel.receive(message);
  });
  const closed = connection.closed.then(() => {
    open = false;
    for (const channel of everyChannel()) channel.fail(disconnected());
  });

  const adopt = (sessionId: string): CdpSession => {
    const channel =
      targets.get(sessionId) ?? new RpcChannel((message) => connection.send({ ...message, sessionId }));
    targets.set(sessionId, channel);
    channel.on("Inspector.targetCrashed", () => channel.fail(targetGone()));
    if (!open) channel.fail(disconnected());
    return sessionOver(channel);
  };

  const browser = sessionOver(root);
  return {
    ...browser,
    adopt,
    closed,
    close: connection.close,
    async attach(targetId) {
      const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: true });
      return {
        ...adopt(sessionId),
        detach: () => browser.send("Target.detachFromTarget", { sessionId }).catch(ignoreGone),
      };
    },
  };
}
