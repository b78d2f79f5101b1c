import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import WebSocket, { WebSocketServer } from "ws";
import { connectCdp } from "../driver/cdp/connect.js";
import { ClientTabs } from "./client-tabs.js";
import { relay } from "./relay.js";

const UPSTREAM_TIMEOUT_MS = 10_000;
const SOCKET_OPTIONS = { perMessageDeflate: false, skipUTF8Validation: true, maxPayload: 512 * 1024 * 1024 };

/** One program's door to a browser. */
export interface Gateway {
  /** `host:port`, on loopback. */
  readonly address: string;
  readonly wsUrl: string;
  /** The tabs that the program has opened, and their pop-ups. They stay open when the gateway closes. */
  ownTabs(): string[];
  close(): Promise<void>;
}

/**
 * A CDP endpoint that looks like the browser's own, with two differences. The program sees only
 * its own tabs (with `blankTab`, one to begin with) and the `common` ones. And it cannot quit the browser,
 * whose state has yet to be saved: `Browser.close` just ends its connection.
 */
export async function openGateway(
  browserWsUrl: string,
  common: readonly string[],
  { blankTab = true } = {},
): Promise<Gateway> {
  const upstream = new URL(browserWsUrl);
  const control = await connectCdp(upstream);
  const tabs = new ClientTabs(control, common);
  const sockets = new Set<Socket>();
  const clients = new WebSocketServer({ noServer: true, ...SOCKET_OPTIONS });
  const server = createServer((incoming, response) => forward(upstream, incoming, response, tabs));
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));

  server.on("upgrade", (incoming: IncomingMessage, socket: Duplex, head: Buffer) => {
    socket.on("error", () => socket.destroy());
    const refuse = (): void => void socket.end("HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n");
    if (!/^\/devtools\/[\w/-]+$/.test(incoming.url ?? "")) return refuse();
    const headers = passedHeaders(incoming);
    const browser = new WebSocket(`ws://${upstream.host}${incoming.url}`, {
      ...SOCKET_OPTIONS,
      headers,
      handshakeTimeout: UPSTREAM_TIMEOUT_MS,
    });
    socket.on("close", () => browser.terminate());
    browser.on("error", refuse).once("open", () => {
      browser.off("error", refuse).on("error", () => socket.destroy());
      clients.handleUpgrade(incoming, socket, head, (client) => relay(client, browser, tabs));
    });
  });

  const close = async (): Promise<void> => {
    server.close();
    for (const socket of sockets) socket.destroy();
    await control.close();
  };
  try {
    if (blankTab)
      tabs.add((await control.send("Target.createTarget", { url: "about:blank", newWindow: true })).targetId);
    await once(server.listen(0, "127.0.0.1"), "listening");
  } catch (error) {
    await close();
    throw error;
  }
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { address, wsUrl: `ws://${address}${upstream.pathname}`, ownTabs: () => tabs.own(), close };
}

/** The browser makes its own Host and Origin checks with these, and builds its URLs from the Host. */
function passedHeaders({ headers: { host, origin } }: IncomingMessage): Record<string, string> {
  return { ...(host && { host }), ...(origin && { origin }) };
}

function forward(upstream: URL, incoming: IncomingMessage, response: ServerResponse, tabs: ClientTabs): void {
  const { method, url: path = "/" } = incoming;
  const options = {
    method,
    path,
    headers: passedHeaders(incoming),
    agent: false,
    signal: AbortSignal.timeout(UPSTREAM_TIMEOUT_MS),
  };
  const answer = async (): Promise<void> => {
    const [reply] = (await once(request(`http://${upstream.host}`, options).end(), "response")) as [
      IncomingMessage,
    ];
    let body: Buffer | string = Buffer.concat(await reply.toArray());
    if (reply.statusCode === 200 && /^\/json\/new\b/.test(path)) tabs.add(JSON.parse(body.toString()).id);
    if (reply.statusCode === 200 && /^\/json(\/list)?\/?(\?|$)/.test(path)) {
      const listed: { id: string; type: string }[] = JSON.parse(body.toString());
      const shown = await Promise.all(listed.map(({ id, type }) => tabs.shows({ targetId: id, type })));
      body = JSON.stringify(
        listed.filter((_, index) => shown[index]),
        null,
        2,
      );
    }
    response
      .writeHead(reply.statusCode ?? 502, { "content-type": reply.headers["content-type"] ?? "text/plain" })
      .end(body);
  };
  const work = answer().catch(() => void response.writeHead(502).end("The browser did not answer."));
  if (/^\/json\/new\b/.test(path)) tabs.expect(work);
}
