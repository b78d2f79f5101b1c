import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { type WebSocket, WebSocketServer } from "ws";
import { discoverEndpoint, parseBrowserUrl } from "../driver/endpoint.js";
import type { Message } from "../driver/rpc.js";
import { type ConnectOptions, openSocket } from "../driver/socket.js";

const MAX_MESSAGE_BYTES = 512 * 1024 * 1024;
const MAX_BACKLOG_BYTES = 256 * 1024 * 1024;

export interface SharedConnection {
  /** On loopback, with a secret path. */
  readonly wsUrl: string;
  readonly closed: Promise<void>;
  close(): Promise<void>;
}

/**
 * Lets many clients use one CDP connection, each in a browser session of its own. A pool gives each
 * connection another browser, and a cloud service ends its browser when a connection does.
 */
export async function shareConnection(address: string, options: ConnectOptions): Promise<SharedConnection> {
  const upstream = await openSocket(await discoverEndpoint(parseBrowserUrl(address), options), options);
  const replies = new Map<number, (reply: Message) => void>();
  const listeners = new Map<string, (event: Message) => void>();
  let lastId = 0;
  const send = (message: Message, onReply: (reply: Message) => void): void => {
    replies.set(++lastId, onReply);
    upstream.send({ ...message, id: lastId });
  };
  upstream.listen((message) => {
    if (message.id === undefined) return listeners.get(message.sessionId ?? "")?.(message);
    replies.get(message.id)?.(message);
    replies.delete(message.id);
  });

  const serve = (client: WebSocket, root: string): void => {
    const sessions = new Set([root]);
    const deliver = (message: Message): void => {
      if (client.bufferedAmount > MAX_BACKLOG_BYTES) client.terminate();
      else
        client.send(
          JSON.stringify(message.sessionId === root ? { ...message, sessionId: undefined } : message),
        );
    };
    const onEvent = (event: Message): void => {
      const { sessionId = "" } = (event.params ?? {}) as Pick<Message, "sessionId">;
      if (event.method === "Target.attachedToTarget") {
        sessions.add(sessionId);
        listeners.set(sessionId, onEvent);
      } else if (event.method === "Target.detachedFromTarget" && sessions.delete(sessionId)) {
        listeners.delete(sessionId);
      }
      deliver(event);
    };
    listeners.set(root, onEvent);
    client.on("message", (data) => {
      const { id, method, params, sessionId = root } = parse(data.toString());
      if (sessions.has(sessionId)) send({ method, params, sessionId }, (reply) => deliver({ ...reply, id }));
      else
        client.send(
          JSON.stringify({ id, error: { code: -32001, message: "Session with given id not found." } }),
        );
    });
    const leave = (): void => {
      for (const sessionId of sessions) listeners.delete(sessionId);
      send({ method: "Target.detachFromTarget", params: { sessionId: root } }, () => {});
    };
    if (client.readyState === client.OPEN) client.once("close", leave).resume();
    else leave();
  };

  const path = `/devtools/browser/${randomUUID()}`;
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, path, maxPayload: MAX_MESSAGE_BYTES });
  server.on("connection", (client) => {
    client.on("error", () => client.terminate()).pause();
    send({ method: "Target.attachToBrowserTarget" }, ({ result }) => {
      const root = (result as Pick<Message, "sessionId"> | undefined)?.sessionId;
      if (root) serve(client, root);
      else client.terminate();
    });
  });
  await once(server, "listening");
  const closed = upstream.closed.then(() => {
    for (const client of server.clients) client.terminate();
    server.close();
  });
  return {
    wsUrl: `ws://127.0.0.1:${(server.address() as AddressInfo).port}${path}`,
    closed,
    close: () => upstream.close().then(() => closed),
  };
}

function parse(text: string): Message {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    // The browser answers a message with no method itself.
    return {};
  }
}
