import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isLoopback } from "../session/site.js";

export interface AccessRules {
  token: string;
  /** Host names to accept, besides loopback's. */
  hostnames?: readonly string[];
  /** The sites whose pages may call it, besides its own. */
  origins?: readonly string[];
}

export interface Refusal {
  status: 401 | 403;
  message: string;
  headers?: Record<string, string>;
}

/** Why a request or an upgrade is turned away, if it is. No message quotes a header. */
export function refusalOf(headers: IncomingHttpHeaders, rules: AccessRules): Refusal | undefined {
  if (!isOwnHost(headers, rules))
    return { status: 403, message: "This server does not go by that host name." };
  if (!isOwnOrigin(headers, rules))
    return { status: 403, message: "Pages of other sites may not call this server." };
  if (isSameToken(bearerOf(headers) ?? "", rules.token)) return undefined;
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

export function bearerOf({ authorization = "" }: IncomingHttpHeaders): string | undefined {
  return /^Bearer +(.+)$/i.exec(authorization)?.[1];
}

export function hostnameOf({ host = "" }: IncomingHttpHeaders): string | undefined {
  return /^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i.exec(host)?.[1]?.toLowerCase();
}

/** Stops DNS rebinding: a site can point its name at this machine, but its pages still send that name as Host. */
export function isOwnHost(
  headers: IncomingHttpHeaders,
  { hostnames = [] }: Pick<AccessRules, "hostnames">,
): boolean {
  const hostname = hostnameOf(headers);
  return hostname !== undefined && (isLoopback(hostname) || hostnames.includes(hostname));
}

export function isOwnOrigin(
  { host, origin }: IncomingHttpHeaders,
  rules: Pick<AccessRules, "origins">,
): boolean {
  if (origin === undefined) return true;
  const own = [`http://${host}`, `https://${host}`, ...(rules.origins ?? [])];
  return own.some((one) => one.toLowerCase() === origin.toLowerCase());
}
