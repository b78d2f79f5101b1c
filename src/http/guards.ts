import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

export interface Gate {
  token: string;
  /** The names that the server goes by, besides loopback's. */
  hostnames?: readonly string[];
  /** The sites whose pages may call it, besides its own. */
  origins?: readonly string[];
}

export interface Refusal {
  status: 401 | 403;
  message: string;
  headers?: Record<string, string>;
}

/** Takes a URL's `hostname`, in which addresses are already in their usual form. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/.test(hostname);
}

/** Why a request or an upgrade is turned away, if it is. No message quotes a header. */
export function refusalOf(headers: IncomingHttpHeaders, gate: Gate): Refusal | undefined {
  const { host = "", origin, authorization = "" } = headers;
  // A page can point its own name at this machine, but cannot change the Host that it sends.
  if (!isOwnHost(host, gate)) return { status: 403, message: "This server does not go by that host name." };
  const own = [`http://${host}`, `https://${host}`, ...(gate.origins ?? [])];
  if (origin !== undefined && !own.some((one) => one.toLowerCase() === origin.toLowerCase()))
    return { status: 403, message: "Pages of other sites may not call this server." };
  if (isSameToken(/^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "", gate.token)) return undefined;
  return {
    status: 401,
    message: "Send this server's token as `Authorization: Bearer TOKEN`.",
    headers: { "www-authenticate": 'Bearer realm="psp"' },
  };
}

/** In constant time. Digests are compared, so that not even the length shows. */
export function isSameToken(given: string, token: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(token)) && token !== "";
}

function isOwnHost(host: string, { hostnames = [] }: Gate): boolean {
  const hostname = /^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i.exec(host)?.[1]?.toLowerCase();
  return hostname !== undefined && (isLoopback(hostname) || hostnames.includes(hostname));
}
