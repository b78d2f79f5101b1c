import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { badUsage, PspError } from "../base/errors.js";

const NOT_PUBLIC_V4 = [
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"],
  ...["192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"],
];
// All but global unicast, and within it the tunnels that carry an IPv4 address: Teredo and 6to4.
const NOT_PUBLIC_V6 = ["::/3", "4000::/2", "8000::/1", "2001::/32", "2002::/16"];

export interface AddressGuard {
  /** The addresses that may be connected to. Connect to these, never to the name, whose answer may change. */
  resolve(hostname: string): Promise<LookupAddress[]>;
}

export interface GuardOptions {
  /** Private hosts to allow: addresses, ranges such as 10.1.0.0/16, names, or `*.name`. */
  allow?: readonly string[];
  resolver?: (hostname: string) => Promise<LookupAddress[]>;
}

/** Keeps a server's requests off private networks and off its own machine. Throws `address_refused`. */
export function addressGuard({ allow = [], resolver = systemResolver }: GuardOptions = {}): AddressGuard {
  const isName = (entry: string): boolean => /^(\*\.)?[\w.-]*[a-z][\w.-]*$/i.test(entry);
  const names = allow.filter(isName).map((name) => name.toLowerCase());
  const isAllowed = matcher(allow.filter((entry) => !isName(entry)));
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const isPrivate = matcher([...NOT_PUBLIC_V4, ...NOT_PUBLIC_V6, ...own]);
  return {
    async resolve(given) {
      const hostname = given.toLowerCase().replace(/^\[|\]$|\.$/g, "");
      const family = isIP(hostname);
      const found = family ? [{ address: hostname, family }] : await resolver(hostname);
      const named = names.some((one) =>
        one.startsWith("*") ? hostname.endsWith(one.slice(1)) : one === hostname,
      );
      const open = found.filter(({ address }) => named || isAllowed(address) || !isPrivate(address));
      if (open.length > 0) return open;
      throw new PspError(
        "address_refused",
        `${hostname} is a private address, which this server does not contact.`,
        `Its operator can allow it with \`psp serve --allow-private ${hostname}\`.`,
      );
    },
  };
}

/** Browsers resolve `*.localhost` themselves (RFC 6761), and the system may not. */
async function systemResolver(hostname: string): Promise<LookupAddress[]> {
  if (/(^|\.)localhost$/.test(hostname)) return [{ address: "127.0.0.1", family: 4 }];
  return lookup(hostname, { all: true });
}

function matcher(ranges: readonly string[]): (address: string) => boolean {
  // One list for both would let an IPv6 range match every IPv4 address.
  const lists = { ipv4: new BlockList(), ipv6: new BlockList() };
  for (const range of ranges) {
    const [, address = "", bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
    const longest = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits) > longest) {
      const fix = "Give an address, a range such as 10.1.0.0/16, or a name such as *.corp.example.";
      throw badUsage(`${JSON.stringify(range)} cannot be allowed as a private address.`, fix);
    }
    const type = longest === 32 ? "ipv4" : "ipv6";
    lists[type].addSubnet(address, Number(bits ?? longest), type);
  }
  return (given) => {
    const address = embeddedV4(given) ?? given;
    return isIP(address) === 4 ? lists.ipv4.check(address, "ipv4") : lists.ipv6.check(address, "ipv6");
  };
}

/** The IPv4 address that a mapped or NAT64 address leads to. */
function embeddedV4(address: string): string | undefined {
  if (!URL.canParse(`http://[${address}]`)) return undefined;
  const usual = new URL(`http://[${address}]`).hostname;
  const halves = /^\[(?:::ffff:|64:ff9b::)(\w+):(\w+)\]$/.exec(usual)?.slice(1);
  return halves && Buffer.from(halves.map((half) => half.padStart(4, "0")).join(""), "hex").join(".");
}
