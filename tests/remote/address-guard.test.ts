import { once } from "node:events";
import { get } from "node:http";
import { isIP } from "node:net";
import { expect, test } from "vitest";
import { addressGuard } from "../../src/http/address-guard.js";
import { proxyAuthorization } from "../../src/http/outgoing.js";
import { startProxyRelay } from "../../src/http/proxy-relay.js";
import { page, startSite } from "../support/site.js";

// The guard only judges an address: the one connection made here is to the test's own site.

const PUBLIC = "203.0.113.7";
const answering =
  (...addresses: string[]) =>
  async () =>
    addresses.map((address) => ({ address, family: isIP(address) }));
const REFUSED = { code: "address_refused" };

test.each([
  ...["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "169.254.7.7"],
  ...["::1", "fd12::1", "fe80::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1"],
])("a name that leads to %s is refused", async (address) => {
  await expect(addressGuard({ resolver: answering(address) }).resolve("a.test")).rejects.toMatchObject(
    REFUSED,
  );
});

test("of a mixed answer, only the public addresses are given", async () => {
  const guard = addressGuard({ resolver: answering("10.1.2.3", PUBLIC, "2001:db8::1", `::ffff:${PUBLIC}`) });
  const addresses = (await guard.resolve("a.test")).map(({ address }) => address);
  expect(addresses).toEqual([PUBLIC, "2001:db8::1", `::ffff:${PUBLIC}`]);
});

test("the operator allows an address, a range or a name, and no more", async () => {
  const allow = ["10.1.0.0/16", "fd12::1", "wiki.test", "*.corp.test"];
  const guard = addressGuard({ allow, resolver: answering("10.9.9.9") });
  for (const host of ["10.1.2.3", "[fd12::1]", "WIKI.test.", "a.corp.test"])
    expect(await guard.resolve(host), host).toHaveLength(1);
  for (const host of ["10.2.0.1", "[fd12::2]", "a.wiki.test", "notcorp.test"])
    await expect(guard.resolve(host), host).rejects.toMatchObject(REFUSED);
  for (const typo of ["10.1.0.0/33", "10.1", "http://wiki.test", ""])
    expect(() => addressGuard({ allow: [typo] }), typo).toThrow("cannot be allowed");
});

test("the filter connects to the address that it checked, or not at all", async () => {
  await using site = await startSite({ hosts: [] }, () => page("Inside"));
  const resolver = answering("127.0.0.1");
  const filter = await startProxyRelay(undefined, addressGuard({ allow: ["wiki.localhost"], resolver }));
  const url = new URL(filter.url);
  const fetchVia = async (host: string) =>
    (
      await once(
        get(url.origin, { path: site.origin(host), headers: proxyAuthorization(url), agent: false }),
        "response",
      )
    )[0].resume().statusCode;
  try {
    expect(await fetchVia("wiki.localhost")).toBe(200);
    await expect(fetchVia("other.localhost")).rejects.toThrow();
    expect(site.requests).toHaveLength(1);
  } finally {
    await filter.close();
  }
});
