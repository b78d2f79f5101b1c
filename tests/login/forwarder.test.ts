import { once } from "node:events";
import { request } from "node:http";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { startProxyRelay } from "../../src/http/proxy-relay.js";
import { listen, startFormSite, startProxy } from "./site.js";

/** A SOCKS5 proxy that wants a password and a host name, and reaches only the given port on loopback. */
function startSocks(sitePort: number, credentials: string) {
  const server = createServer(async (client) => {
    client.on("error", () => {});
    const exchange = (reply: number[]) => {
      client.write(Buffer.from(reply));
      return new Promise<Buffer>((got) => client.once("data", got));
    };
    await exchange([]);
    const auth = await exchange([5, 2]);
    const given = `${auth.subarray(2, 2 + auth[1])}:${auth.subarray(3 + auth[1])}`;
    if (given !== credentials) return client.end(Buffer.from([1, 1]));
    const target = await exchange([1, 0]);
    if (!target.includes("shop.localhost")) return client.destroy();
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    client.pipe(connect(sitePort, "127.0.0.1").on("error", () => client.destroy())).pipe(client);
  });
  return listen(server);
}

describe.each([
  ["http", startProxy],
  ["socks5", startSocks],
])("through %s", (scheme, start) => {
  async function outcomes(password: string) {
    await using site = await startFormSite();
    await using proxy = await start(site.port, "ada:p@ss");
    const relay = await startProxyRelay(new URL(`${scheme}://ada:${password}@127.0.0.1:${proxy.port}`));
    const host = `shop.localhost:${site.port}`;
    const ask = (method: string, path: string) =>
      request(relay.url, { method, path, headers: { host }, agent: false });
    try {
      const posted = await once(ask("POST", site.url("shop", "/session")).end("user=ada"), "response").then(
        ([{ statusCode }]) => statusCode,
        () => "broken",
      );
      const [{ statusCode }, socket] = await once(ask("CONNECT", host).end(), "connect");
      if (statusCode !== 200) return [posted, statusCode];
      socket.write(`GET /login HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`);
      return [posted, await text(socket)];
    } finally {
      await relay.close();
    }
  }

  test("requests and tunnels get the credentials", async () => {
    expect(await outcomes("p%40ss")).toEqual([303, expect.stringContaining("<form")]);
  });

  test("a wrong password does not look like the site's answer", async () => {
    expect(await outcomes("wrong")).toEqual(["broken", 502]);
  });
});
