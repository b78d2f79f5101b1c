import type { IncomingMessage } from "node:http";
import { expect, test } from "vitest";
import { NetworkPolicy } from "../../src/server/http/network-policy.js";
import type { ServerOptions } from "../../src/server/options.js";

const trusting = (...trustProxy: string[]) =>
  new NetworkPolicy({
    host: "127.0.0.1",
    allowHosts: [],
    allowOrigins: [],
    trustProxy,
  } as unknown as ServerOptions);

test.each([
  { trust: [], peer: "10.0.0.1", forwarded: "203.0.113.9", client: "10.0.0.1" },
  {
    trust: ["10.0.0.0/8"],
    peer: "10.0.0.1",
    forwarded: "192.0.2.1, 203.0.113.9, 10.0.0.2",
    client: "203.0.113.9",
  },
  { trust: ["10.0.0.1"], peer: "::ffff:10.0.0.1", forwarded: "203.0.113.9", client: "203.0.113.9" },
  { trust: ["10.0.0.1"], peer: "10.0.0.1", forwarded: "not an address", client: "10.0.0.1" },
  { trust: ["0.0.0.0/0"], peer: "192.0.2.1", forwarded: "203.0.113.9", client: "203.0.113.9" },
  { trust: ["::/0"], peer: "fd00::1", forwarded: "203.0.113.9", client: "203.0.113.9" },
  { trust: ["10.0.0.1"], peer: undefined, forwarded: "203.0.113.9", client: undefined },
])("trusting $trust, $forwarded from $peer is $client", ({ trust, peer, forwarded, client }) => {
  const socket = { remoteAddress: peer };
  const request = { socket, connection: socket, headers: { "x-forwarded-for": forwarded } };
  expect(trusting(...trust).address(request as unknown as IncomingMessage)).toBe(client);
});

test.each(["10.1", "10.0.0.0/33", "proxy.test", ""])("--trust-proxy refuses %j", (text) => {
  expect(() => trusting(text)).toThrow("--trust-proxy cannot take");
});
