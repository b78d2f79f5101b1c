import { badUsage } from "../base/errors.js";
import { cookieHost, isUnder } from "./cookies.js";
import type { PSPCookie, StorageKey } from "./schema.js";
import type { State } from "./state.js";

/** Which state belongs to some sites: their own, their subdomains', and the partitions under them. */
export interface Scope {
  /** Undefined when everything is in scope. */
  readonly sites: string[] | undefined;
  hasCookie(cookie: PSPCookie): boolean;
  hasKey(key: StorageKey): boolean;
  hasUrl(url: string): boolean;
  /** Whether what a parent domain shares with its subdomains reaches these sites. */
  hasDomain(domain: string): boolean;
}

/** `sites` are host names or URLs. With none, everything is in scope. */
export function siteScope(sites: readonly string[] = []): Scope {
  const hosts = sites.map(siteHost);
  const all = hosts.length === 0;
  const hasHost = (host: string): boolean => all || hosts.some((site) => isUnder(host, site));
  const hasDomain = (domain: string): boolean =>
    hasHost(domain) || hosts.some((site) => isUnder(site, domain));
  return {
    sites: all ? undefined : hosts,
    hasDomain,
    hasUrl: (url) => hasHost(hostOf(url)),
    hasKey: ({ origin, topLevelSite }) =>
      topLevelSite ? hasDomain(hostOf(topLevelSite)) : hasHost(hostOf(origin)),
    hasCookie(cookie) {
      if (cookie.partitionKey) return hasDomain(hostOf(cookie.partitionKey));
      return (cookie.domain.startsWith(".") ? hasDomain : hasHost)(cookieHost(cookie));
    },
  };
}

export function limitState(state: State, scope: Scope): State {
  return {
    cookies: state.cookies.filter(scope.hasCookie),
    areas: state.areas.filter(scope.hasKey),
    tabs: state.tabs
      .filter((tab) => scope.hasUrl(tab.url))
      .map((tab) => ({ ...tab, sessionStorage: tab.sessionStorage.filter(scope.hasKey) })),
    passkeys: state.passkeys.filter((passkey) => scope.hasDomain(passkey.rpId)),
  };
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : "";
}

function siteHost(site: string): string {
  const text = site.trim().replace(/^\*?\./, "");
  const host = hostOf(text.includes("://") ? text : `https://${text}`);
  if (/^[\w.:[\]-]+$/.test(host)) return host;
  throw badUsage(`${JSON.stringify(site)} is not a site.`, "Give a host name, such as example.com.");
}
