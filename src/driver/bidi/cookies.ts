import type { Network } from "webdriver-bidi-protocol";
import { defined } from "../../base/json.js";
import type { Loss } from "../../base/report.js";
import {
  cookieHost,
  cookieLabel,
  hasCrossSiteAncestor,
  isSessionCookie,
  isUnder,
} from "../../session/cookies.js";
import type { PSPCookie } from "../../session/schema.js";
import { siteOf } from "../../session/site.js";
import { webOrigin } from "../../session/storage-key.js";
import { type BidiConnection, unlessRefused } from "./connection.js";

const SAME_SITE: Record<string, PSPCookie["sameSite"]> = { strict: "Strict", lax: "Lax", none: "None" };
const CALLS_AT_ONCE = 100;

/**
 * One container's cookies. Firefox lists partitioned cookies among the rest without marking them.
 * Asked about a top-level origin, it gives that partition's cookies and the site's own. No page
 * has a WebSocket origin, so asking about one gives the site's own alone.
 */
export class CookieJar {
  readonly #written = new Set<string>();

  /** `guesses` names top-level origins that may have a partition. */
  constructor(
    private readonly connection: BidiConnection,
    private readonly userContext: string,
    private readonly guesses: () => Promise<string[]>,
  ) {}

  async read(losses: Loss[]): Promise<PSPCookie[]> {
    const all = await this.#ask();
    const domains = [...new Set(all.map(({ domain }) => domain))];
    const own = await inBatches(domains, (domain) => this.#ask(`wss://${cookieHost({ domain })}`, domain));
    const cookies = own.flat();
    let unplaced = without(all, cookies, nameOf);
    if (unplaced.length === 0) return cookies;

    const ofCookies = domains.flatMap((domain) =>
      ["https", "http"].flatMap((scheme) => webOrigin(`${scheme}://${cookieHost({ domain })}`) ?? []),
    );
    const tops = [...this.#written, ...(await this.guesses()), ...ofCookies].map(siteOf);
    for (const top of new Set(tops)) {
      if (unplaced.length === 0) break;
      const [both, first] = await Promise.all([this.#ask(top), this.#ask(top.replace("http", "ws"))]);
      const names = new Set(unplaced.map(nameOf));
      const inside = without(both, first, JSON.stringify).filter((cookie) => names.has(nameOf(cookie)));
      for (const cookie of inside) cookies.push({ ...cookie, partitionKey: top });
      unplaced = without(unplaced, inside, nameOf);
    }
    for (const cookie of unplaced) {
      losses.push({
        code: "partition_unsupported",
        subject: cookieLabel(cookie),
        reason:
          "Firefox keeps it in a partition that it does not name, and it must not become unpartitioned.",
        fix: "Open the site that embeds it in a tab, and capture again.",
      });
    }
    return cookies;
  }

  async write(cookies: PSPCookie[]): Promise<void> {
    await inBatches(cookies.filter(isAddressable), (cookie) => {
      const { name, domain, path, httpOnly, secure, partitionKey: sourceOrigin } = cookie;
      if (sourceOrigin) this.#written.add(sourceOrigin);
      const sameSite = cookie.sameSiteUnspecified ? "default" : cookie.sameSite.toLowerCase();
      return unlessRefused(
        this.connection.send("storage.setCookie", {
          cookie: {
            ...{ name, domain, path, httpOnly, secure },
            value: { type: "string", value: cookie.value },
            expiry: isSessionCookie(cookie) ? undefined : Math.round(cookie.expires ?? 0),
            sameSite: sameSite as Network.SameSite,
          },
          partition: {
            type: "storageKey",
            userContext: this.userContext,
            sourceOrigin: sourceOrigin || undefined,
          },
        }),
      );
    });
  }

  async #ask(sourceOrigin?: string, domain?: string): Promise<PSPCookie[]> {
    const asking = this.connection.send("storage.getCookies", {
      filter: { domain },
      partition: { type: "storageKey", userContext: this.userContext, sourceOrigin },
    });
    // An odd host makes no origin. Its cookies are then left unplaced, and reported.
    return (await (sourceOrigin ? unlessRefused(asking) : asking))?.cookies.map(fromBidi) ?? [];
  }
}

/** BiDi has no name for the partition of a site that is framed, through another, by itself. */
function isAddressable(cookie: PSPCookie): boolean {
  if (!cookie.partitionKey) return true;
  const top = webOrigin(cookie.partitionKey);
  return (
    top !== undefined && isUnder(cookieHost(cookie), new URL(top).hostname) !== hasCrossSiteAncestor(cookie)
  );
}

function fromBidi(cookie: Network.Cookie): PSPCookie {
  const { type, value } = cookie.value;
  // Before version 140, Firefox said "none" for a cookie with no SameSite.
  const sameSite = cookie.sameSite === "none" && !cookie.secure ? undefined : SAME_SITE[cookie.sameSite];
  return defined({
    name: cookie.name,
    value: type === "base64" ? Buffer.from(value, "base64").toString() : value,
    domain: cookie.domain,
    path: cookie.path,
    expires: cookie.expiry ?? -1,
    httpOnly: cookie.httpOnly,
    secure: cookie.secure,
    sameSite: sameSite ?? "Lax",
    sameSiteUnspecified: sameSite ? undefined : true,
  });
}

function nameOf({ domain, path, name }: PSPCookie): string {
  return JSON.stringify([domain, path, name]);
}

/** Takes out one item for each of `others` that has the same identity. */
function without<T>(items: T[], others: T[], identity: (item: T) => string): T[] {
  const counts = new Map<string, number>();
  for (const other of others) counts.set(identity(other), (counts.get(identity(other)) ?? 0) + 1);
  return items.filter((item) => {
    const left = counts.get(identity(item)) ?? 0;
    counts.set(identity(item), left - 1);
    return left <= 0;
  });
}

/** Each call has a deadline, so thousands must not wait in one queue. */
async function inBatches<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += CALLS_AT_ONCE) {
    results.push(...(await Promise.all(items.slice(start, start + CALLS_AT_ONCE).map(work))));
  }
  return results;
}
