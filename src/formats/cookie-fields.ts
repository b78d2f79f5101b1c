import { isSessionCookie } from "../session/cookies.js";
import type { PSPCookie } from "../session/schema.js";

/** The fields that every JSON format spells alike. */
export type CommonCookie = Pick<PSPCookie, "name" | "value" | "domain" | "path" | "httpOnly" | "secure">;

export function commonFields({ name, value, domain, path, httpOnly, secure }: PSPCookie): CommonCookie {
  return { name, value, domain, path, httpOnly, secure };
}

export function statedSameSite(cookie: PSPCookie): PSPCookie["sameSite"] | undefined {
  return cookie.sameSiteUnspecified ? undefined : cookie.sameSite;
}

/** Undefined for a session cookie. */
export function statedExpiry(cookie: PSPCookie): number | undefined {
  return isSessionCookie(cookie) ? undefined : cookie.expires;
}
