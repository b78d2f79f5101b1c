import { badUsage } from "../base/errors.js";
import { cookieHost } from "../session/cookies.js";
import { stateOf } from "../session/state.js";
import { webOrigin } from "../session/storage-key.js";
import type { StoredSession } from "../store/store.js";

export function checkPageUrl(url: string | undefined): void {
  if (url === undefined || webOrigin(url)) return;
  // The address is not quoted, since it may carry a token.
  throw badUsage(
    "The page's address is not an http or https URL.",
    "Give one such as https://example.com/app.",
  );
}

/** The page to load when none is named. The login page itself is avoided, since some start a new login. */
export function sitePage({ session, setup, record }: StoredSession): string {
  const { tabs, areas, cookies } = stateOf(session);
  const probes = setup.probes.filter(({ trusted }) => trusted);
  const page =
    probes.find(({ kind }) => kind === "browser")?.url ??
    tabs.find((tab) => tab.sessionStorage.length > 0)?.url;
  const hosts = new Set(cookies.map(cookieHost));
  const sites = [
    setup.loginUrl,
    probes[0]?.url,
    tabs[0]?.url,
    areas.length === 1 ? areas[0]?.origin : undefined,
  ];
  const only = hosts.size === 1 ? `https://${[...hosts][0]}` : undefined;
  const url =
    page && webOrigin(page) ? page : [...sites, only].map((site) => webOrigin(site ?? "")).find(Boolean);
  if (url) return url;
  throw badUsage(
    `PSP cannot tell which site ${JSON.stringify(record.name)} is for.`,
    "Give the URL of a page on it.",
  );
}
