import { once } from "node:events";
import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  type RequestOptions,
  request,
} from "node:http";
import { request as tlsRequest } from "node:https";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { ProxyAgent } from "proxy-agent";

const MAX_HEADER_BYTES = 256 * 1024;
const TUNNEL_MS = 30_000;

export interface Forwarder {
  url: string;
  close(): Promise<void>;
}

/**
 * A proxy on loopback that passes everything to `upstream` and adds its credentials. Chromium takes
 * none on its command line, where they would be public anyway, and none at all for SOCKS.
 */
export async function startForwarder(upstream: URL): Promise<Forwarder> {
  // Names are resolved by the proxy, as a browser would have them.
  const address = upstream.href.replace(/^socks5?:/, "socks5h:");
  const agent = new ProxyAgent({ getProxyForUrl: () => address });
  const isSocks = upstream.protocol.startsWith("socks");
  const sockets = new Set<Duplex>();
  const track = (socket: Duplex): void => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
  };

  // A failure breaks the connection, so that the browser does not take it for the site's answer.
  const server = createServer(
    { maxHeaderSize: MAX_HEADER_BYTES, requestTimeout: 0 },
    (incoming, response) => {
      const { url = "", method } = incoming;
      if (!url.startsWith("http://") || !URL.canParse(url)) return void response.writeHead(400).end();
      const { "proxy-connection": _, ...headers } = incoming.headers;
      const options = { method, headers, maxHeaderSize: MAX_HEADER_BYTES };
      const outgoing = isSocks
        ? request(url, { ...options, agent })
        : ask(upstream, { ...options, path: url });
      outgoing.on("response", (reply) => {
        if (reply.statusCode === 407) return void response.destroy();
        response.sendDate = false;
        response.writeHead(reply.statusCode ?? 502, reply.rawHeaders);
        reply.on("error", () => response.destroy()).pipe(response);
      });
      response.on("close", () => outgoing.destroy());
      incoming.pipe(outgoing.on("error", () => response.destroy()));
    },
  );
  server.on("connection", track);
  server.on("connect", ({ url = "" }: IncomingMessage, client: Duplex, head: Buffer) => {
    const tunnel = isSocks ? socksTunnel(agent, url) : httpTunnel(upstream, url);
    tunnel.then(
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
  const headers = { ...options.headers, "proxy-authorization": `Basic ${secret.toString("base64")}` };
  // Node would check the proxy's certificate against the Host header, which names the site.
  const servername = /^[\d.]+$|:/.test(hostname) ? "" : hostname;
  return (protocol === "https:" ? tlsRequest : request)(origin, {
    ...options,
    headers,
    servername,
    agent: false,
  });
}

async function httpTunnel(upstream: URL, target: string): Promise<Duplex> {
  const asking = ask(upstream, { method: "CONNECT", path: target, headers: { host: target } }).end();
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
async function socksTunnel(agent: ProxyAgent, target: string): Promise<Duplex> {
  const [, host = "", port] = /^\[?(.*?)\]?:(\d+)$/.exec(target) ?? [];
  const options = { host, port: Number(port), secureEndpoint: false } as const;
  const asking = { getHeader: () => target, path: "/", destroy() {} } as unknown as ClientRequest;
  const socks = (await agent.connect(asking, options)) as ProxyAgent;
  return (await socks.connect(asking, options)) as unknown as Duplex;
}
