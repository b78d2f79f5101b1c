import { once } from "node:events";
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import WebSocket, { WebSocketServer } from "ws";
import { connectCdp } from "../driver/cdp/connect.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import { CONNECT_TIMEOUT_MS } from "../driver/socket.js";
import { isLoopback } from "../session/site.js";
import { type GatewayGate, gatewayRefusal } from "./admission.js";
import { ClientTabs } from "./client-tabs.js";
import { Confinement, type ConfineOptions } from "./confinement.js";
import { BROWSER_PATH, discover } from "./discovery.js";
import { hiding } from "./hiding.js";
import { guardOwnPort } from "./own-port.js";
import { relay } from "./relay.js";
import { BROWSER_SOCKET, CLIENT_SOCKET, closeSocket, UNMASKED } from "./sockets.js";
import type { Link, Stage } from "./stage.js";

const KEEP_ALIVE_MS = 30_000;

export type GatewayEvent = { peer: string } & (
  | { type: "connected" }
  | { type: "disconnected"; code: number }
  /** The client sent `Browser.close`, which ends its connection and nothing else. */
  | { type: "quit" }
  | { type: "refused"; reason: string }
);

export interface GatewayOptions {
  /** The browser's `ws:` or `wss:` URL. Each connection to it must reach the same browser. */
  upstream: string;
  upstreamHeaders?: Record<string, string>;
  /** Without one there is no token, and only loopback's names are answered. */
  gate?: GatewayGate;
  /** The path that it is mounted under, such as `/browsers/ID`. */
  prefix?: string;
  /** Keeps clients off the host's disk. Without it they can do all that the browser can. */
  confine?: ConfineOptions;
  /** Clients see only the tabs that they open (with `blankTab`, one to begin with) and the `common` ones. */
  isolate?: { common: readonly string[]; blankTab: boolean };
  /** More rules for each connection. `control` is the gateway's own connection to the browser. */
  stages?(link: Link, control: BrowserSession): Stage[];
  /** How long the browser may take to accept a connection. */
  connectTimeoutMs?: number;
  /** Holds no secret. */
  onEvent?(event: GatewayEvent): void;
}

/**
 * A CDP endpoint that looks like the browser's own. No client can quit the browser, whose state
 * has yet to be saved. It has no listener: see `listenGateway`, or hand it a server's requests.
 */
export interface Gateway {
  /** For the `upgrade` event, when the path is under the prefix. It makes every check itself. */
  upgrade(incoming: IncomingMessage, socket: Duplex, head: Buffer, peer?: string): void;
  /** For plain requests under the prefix: `/json/version` and its kin. */
  request(incoming: IncomingMessage, response: ServerResponse): void;
  /** The URL that works as it is, token and all, given the server's `http(s)://host:port`. */
  urlAt(origin: string): string;
  clients(): number;
  /** When a client last came, went or sent something, as `Date.now()`. At first, when the gateway opened. */
  lastActivity(): number;
  /** Resolves when the browser has gone, or the gateway has closed. */
  readonly ended: Promise<void>;
  /** With `isolate`, the tabs that clients have opened, and their pop-ups. They outlast the gateway. */
  ownTabs(): string[];
  /** Ends every connection, telling clients the reason. The browser stays. */
  close(reason?: string): Promise<void>;
}

/** Throws `browser_unreachable`, or `browser_error` if the browser cannot be confined. */
export async function createGateway(options: GatewayOptions): Promise<Gateway> {
  const { gate, prefix = "", confine, isolate, upstreamHeaders: headers, onEvent } = options;
  const upstream = new URL(options.upstream);
  const { connectTimeoutMs: timeoutMs = CONNECT_TIMEOUT_MS } = options;
  const control = await connectCdp(upstream, { headers, timeoutMs });
  const tabs = isolate && new ClientTabs(control, isolate.common);
  const ownPort = confine && isLoopback(upstream.hostname) ? upstream.port : undefined;
  let confinement: Confinement | undefined;
  try {
    confinement = confine && new Confinement(control, confine);
    await confinement?.start(ownPort);
    if (isolate?.blankTab)
      tabs?.add(
        (await control.send("Target.createTarget", { url: "about:blank", newWindow: true })).targetId,
      );
  } catch (error) {
    await Promise.all([control.close(), confinement?.close()]);
    throw error;
  }
  const views = [confinement, tabs].filter((view) => view !== undefined);
  const isBare = isLoopback(upstream.hostname) && !upstream.search && !headers;
  const direct = isBare && !confine ? upstream.host : undefined;
  const server = new WebSocketServer({ noServer: true, ...CLIENT_SOCKET });
  let lastActivity = Date.now();
  let closing: Promise<void> | undefined;
  const touch = (): void => {
    lastActivity = Date.now();
  };

  const socketUrl = (origin: string, path: string): string =>
    `${origin.replace(/^http/, "ws").replace(/\/$/, "")}${prefix}${path}${gate ? `?token=${encodeURIComponent(gate.token)}` : ""}`;

  const examine = (
    incoming: IncomingMessage,
    peer = peerOf(incoming),
  ): { path: string; search: string; refusal?: Answer } => {
    const [, whole = "", search = ""] = /^([^?]*)(.*)$/s.exec(incoming.url ?? "") ?? [];
    const refusal = gatewayRefusal(incoming, new URLSearchParams(search), gate);
    if (refusal) onEvent?.({ type: "refused", peer, reason: refusal.message });
    const path = whole.startsWith(prefix) ? whole.slice(prefix.length) : "?";
    return { path, search, refusal: refusal ?? (closing && NO_BROWSER) };
  };

  const serve = (client: WebSocket, browser: WebSocket, peer: string): void => {
    const quitting: Stage = {
      command({ method }) {
        if (method !== "Browser.close") return undefined;
        setImmediate(() => onEvent?.({ type: "quit", peer }));
        return { result: {}, quit: true };
      },
    };
    relay(client, browser, (link) =>
      [
        quitting,
        tabs?.stage(),
        ...views.map((view) => hiding(view, link)),
        ...(options.stages?.(link, control) ?? []),
        ownPort ? guardOwnPort(ownPort, link) : undefined,
        // Last, so that it judges exactly what is sent.
        confinement?.stage(),
      ].filter((stage) => stage !== undefined),
    );
    touch();
    onEvent?.({ type: "connected", peer });
    client.on("message", touch).once("close", (code) => {
      touch();
      onEvent?.({ type: "disconnected", peer, code });
    });
    browser.once("close", () => void confinement?.clientLeft(server.clients.size === 0));
  };

  const close = (code: number, reason: string): Promise<void> => {
    closing ??= (async () => {
      const left = [...server.clients].map((client) => new Promise((done) => client.once("close", done)));
      for (const client of server.clients) closeSocket(client, code, reason);
      server.close();
      await Promise.all([...left, control.close()]);
      await confinement?.close();
    })();
    return closing;
  };

  return {
    urlAt: (origin) => socketUrl(origin, BROWSER_PATH),
    clients: () => server.clients.size,
    lastActivity: () => lastActivity,
    ownTabs: () => tabs?.own() ?? [],
    ended: control.closed.then(() => close(1011, "The browser has gone.")),
    close: (reason = "The gateway is closing.") => close(1001, reason),

    upgrade(incoming, socket, head, peer = peerOf(incoming)) {
      socket.on("error", () => socket.destroy());
      const { path, refusal } = examine(incoming, peer);
      const isTab = direct && /^\/devtools\/page\/\w+$/.test(path);
      if (refusal || !(isTab || /^(\/|\/devtools\/browser(\/[\w-]*)?)?$/.test(path)))
        return turnAway(socket, refusal ?? NOT_FOUND);
      // A container that is stopped says no goodbye.
      incoming.socket.setKeepAlive(true, KEEP_ALIVE_MS);
      const browser = new WebSocket(isTab ? `ws://${direct}${path}` : upstream, {
        ...BROWSER_SOCKET,
        ...(isLoopback(upstream.hostname) && UNMASKED),
        headers,
        handshakeTimeout: timeoutMs,
      }).on("error", () => {});
      const abandon = (): void => browser.terminate();
      socket.once("close", abandon);
      once(browser, "open").then(
        () =>
          server.handleUpgrade(incoming, socket, head, (client) => {
            socket.off("close", abandon);
            serve(client, browser, peer);
          }),
        () => turnAway(socket, NO_BROWSER),
      );
    },

    request(incoming, response) {
      const { path, search, refusal } = examine(incoming);
      const send = ({ status, message, headers }: Answer, type = "text/plain"): void =>
        void response
          .writeHead(status, {
            ...headers,
            "content-type": `${type}; charset=utf-8`,
            "cache-control": "no-store",
          })
          .end(message);
      if (refusal) return send(refusal);
      if (path === "" || path === "/") return send({ status: 200, message: "PSP's gateway to a browser." });
      const isSecure = "encrypted" in incoming.socket || incoming.headers["x-forwarded-proto"] === "https";
      const origin = `${isSecure ? "https" : "http"}://${incoming.headers.host}`;
      const question = { method: incoming.method, path, search, socketUrl: socketUrl.bind(null, origin) };
      discover({ control, views, tabs, direct }, question).then(
        (body) => {
          if (body === undefined) send(NOT_FOUND);
          else if (typeof body === "string") send({ status: 200, message: body });
          else send({ status: 200, message: JSON.stringify(body, null, 2) }, "application/json");
        },
        () => send(NO_BROWSER),
      );
    },
  };
}

interface Answer {
  status: number;
  message: string;
  headers?: Record<string, string>;
}

const NOT_FOUND: Answer = { status: 404, message: "There is nothing at this path." };
const NO_BROWSER: Answer = { status: 502, message: "The browser did not answer." };

function turnAway(socket: Duplex, { status, message, headers }: Answer): void {
  const fields = { ...headers, connection: "close", "content-length": Buffer.byteLength(message) };
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`);
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join("")}\r\n${message}`, () =>
    socket.destroy(),
  );
}

function peerOf({ socket }: IncomingMessage): string {
  return socket.remoteAddress ?? "unknown";
}
