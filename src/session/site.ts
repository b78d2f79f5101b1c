import { getDomain } from "tldts";

/** The registrable domain of a host, or the host itself when it has none (an address, `localhost`). */
export function registrableDomain(host: string): string {
  return getDomain(host, { allowPrivateDomains: true }) ?? host;
}

/** An origin's site, as browsers name partitions: the scheme and the registrable domain. */
export function siteOf(origin: string): string {
  const { protocol, hostname } = new URL(origin);
  return `${protocol}//${registrableDomain(hostname)}`;
}

/** Takes a URL's `hostname`, in which addresses are already in their usual form. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/.test(hostname);
}
