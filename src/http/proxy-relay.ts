import { once } from "node:events";
import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  type RequestOptions,
  request,
} from "node:http";
import { request as tlsRequest } from "node:https";
import { type AddressInfo, connect, isIP, type LookupFunction } from "node:net";
import type { Duplex } from "node:stream";
import { ProxyAgent } from "proxy-agent";
import { hasCode } from "../base/errors.js";
import type { AddressGuard } from "./address-guard.js";

const MAX_HEADER_BYTES = 256 * 1024;
const TUNNEL_MS = 30_000;

interface Pinned {
  address?: string;
  lookup?: LookupFunction;
}

export interface ProxyRelay {
  url: string;
  /** What the guard last refused. */
  refusal(): Error | undefined;
  close(): Promise<void>;
}

/**
 * A proxy on loopback that passes everything to `upstream` and adds its credentials. Chromium takes
 * none on its command line, where they would be public anyway, and none at all for SOCKS.
 * With a `guard`, each connection that it makes, to `upstream` or else to the site, must pass that.
 */
export async function startProxyRelay(upstream: URL | undefined, guard?: AddressGuard): Promise<ProxyRelay> {
  let refusal: Error | undefined;
  /** Node looks up names only, so an address is checked here, and a name's answer is then held to. */
  const pinned = async (hostname: string): Promise<Pinned> => {
    const found = await guard?.resolve(hostname).catch((error: Error) => {
      if (hasCode(error, "address_refused")) refusal = error;
      throw error;
    });
    const [first] = found ?? [];
    if (!found || !first) return {};
    return {
      address: first.address,
      lookup: (_name, { all }, done) =>
        process.nextTick(done, null, all ? found : first.address, first.family),
    };
  };
  const isSocks = upstream?.protocol.startsWith("socks");
  const agent = new ProxyAgent({
    async getProxyForUrl() {
      // Names are resolved by the proxy, as a browser would have them.
      const url = new URL(String(upstream).replace(/^socks5?:/, "socks5h:"));
      const { address } = await pinned(url.hostname);
      if (address) url.hostname = isIP(address) === 6 ? `[${address}]` : address;
      return url.href;
    },
  });
  const send = async (url: string, options: RequestOptions): Promise<ClientRequest> => {
    if (isSocks) return request(url, { ...options, agent });
    const { lookup } = await pinned((upstream ?? new URL(url)).hostname);
    if (upstream) return ask(upstream, { ...options, path: url, lookup });
    return request(url, { ...options, lookup, agent: false });
  };
  const tunnel = async (target: string): Promise<Duplex> => {
    const [, host = "", port] = /^\[?(.*?)\]?:(\d+)$/.exec(target) ?? [];
    if (isSocks) return socksTunnel(agent, target, host, Number(port));
    const { lookup } = await pinned(upstream?.hostname ?? host);
    if (upstream) return httpTunnel(upstream, target, lookup);
    const far = connect({ host, port: Number(port), lookup, noDelay: true });
    track(far);
    await once(far, "connect", { signal: AbortSignal.timeout(TUNNEL_MS) }).catch((error: unknown) => {
      far.destroy();
      throw error;
    });
    return far;
  };
  const sockets = new Set<Duplex>();
  const track = (socket: Duplex): void => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
  };

  // A failure breaks the connection, so that the browser does not take it for the site's answer.
  const server = createServer(
    { maxHeaderSize: MAX_HEADER_BYTES, requestTimeout: 0 },
    async (incoming, response) => {
      const { url = "", method } = incoming;
      if (!url.startsWith("http://") || !URL.canParse(url)) return void response.writeHead(400).end();
      const { "proxy-connection": _, ...headers } = incoming.headers;
      const options = { method, headers, maxHeaderSize: MAX_HEADER_BYTES };
      const outgoing = await send(url, options).catch(() => undefined);
      if (!outgoing) return void response.destroy();
      outgoing.on("error", () => response.destroy());
      if (response.destroyed) return void outgoing.destroy();
      outgoing.on("response", (reply) => {
        // Node throws on a status that it would not write itself.
        if (reply.statusCode === 407 || Number(reply.statusCode) < 100) return void response.destroy();
        response.sendDate = false;
        response.writeHead(reply.statusCode ?? 502, reply.rawHeaders);
        reply.on("error", () => response.destroy()).pipe(response);
      });
      response.on("close", () => outgoing.destroy());
      incoming.pipe(outgoing);
    },
  );
  server.on("connection", track);
  server.on("connect", ({ url = "" }: IncomingMessage, client: Duplex, head: Buffer) => {
    tunnel(url).then(
      (far) => {
        track(far);
        if (client.destroyed) return void far.destroy();
        client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
        far.write(head);
        client.on("close", () => far.destroy()).pipe(far);
        far.on("close", () => client.end()).pipe(client);
      },
      () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    refusal: () => refusal,
    async close() {
      for (const socket of sockets) socket.destroy();
      agent.destroy();
      await new Promise((done) => server.close(done));
    },
  };
}

/** A request to an HTTP proxy itself. */
function ask(
  { protocol, origin, hostname, username, password }: URL,
  options: RequestOptions,
): ClientRequest {
  const secret = Buffer.from(`${decodeURIComponent(username)}:${decodeURIComponent(password)}`);
  const credentials = (username || password) && {
    "proxy-authorization": `Basic ${secret.toString("base64")}`,
  };
  const headers = { ...options.headers, ...credentials };
  // Node would check the proxy's certificate against the Host header, which names the site.
  const servername = /^[\d.]+$|:/.test(hostname) ? "" : hostname;
  return (protocol === "https:" ? tlsRequest : request)(origin, {
    ...options,
    headers,
    servername,
    agent: false,
  });
}

async function httpTunnel(upstream: URL, target: string, lookup?: LookupFunction): Promise<Duplex> {
  const asking = ask(upstream, { method: "CONNECT", path: target, lookup, headers: { host: target } }).end();
  const timer = setTimeout(() => asking.destroy(new Error("The proxy did not answer.")), TUNNEL_MS).unref();
  asking.on("socket", (socket) => socket.unref());
  const [reply, socket, head] = await once(asking, "connect").finally(() => clearTimeout(timer));
  if (reply.statusCode !== 200) {
    socket.destroy();
    throw new Error("The proxy refused the tunnel.");
  }
  socket.unshift(head);
  return socket;
}

/** ProxyAgent picks an agent for a request, and the one for SOCKS opens a bare connection. */
async function socksTunnel(agent: ProxyAgent, target: string, host: string, port: number): Promise<Duplex> {
  const options = { host, port, secureEndpoint: false } as const;
  const asking = { getHeader: () => target, path: "/", destroy() {} } as unknown as ClientRequest;
  const socks = (await agent.connect(asking, options)) as ProxyAgent;
  return (await socks.connect(asking, options)) as unknown as Duplex;
}
