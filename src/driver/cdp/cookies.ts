import type { Protocol } from "devtools-protocol";
import { hasCode } from "../../base/errors.js";
import { defined } from "../../base/json.js";
import type { Loss } from "../../base/report.js";
import { cookieLabel, hasCrossSiteAncestor, isSessionCookie } from "../../session/cookies.js";
import type { PSPCookie } from "../../session/schema.js";
import type { CdpSession } from "./session.js";

export async function getCookies(
  browser: CdpSession,
  browserContextId: string | undefined,
  losses: Loss[],
): Promise<PSPCookie[]> {
  const { cookies } = await browser.send("Storage.getCookies", { browserContextId });
  return cookies.flatMap((cookie) => {
    if (!cookie.partitionKeyOpaque) return fromCdp(cookie);
    const reason = "It belongs to a temporary partition that ends with its frame.";
    losses.push({ code: "partition_unsupported", subject: cookieLabel(fromCdp(cookie)), reason });
    return [];
  });
}

/** One invalid cookie fails the whole call, so a refused batch is halved until it stands alone. */
export async function setCookies(
  browser: CdpSession,
  browserContextId: string | undefined,
  cookies: PSPCookie[],
): Promise<void> {
  if (cookies.length === 0) return;
  try {
    await browser.send("Storage.setCookies", { browserContextId, cookies: cookies.map(toCdp) });
  } catch (error) {
    if (!hasCode(error, "browser_error")) throw error;
    if (cookies.length === 1) return;
    const half = Math.ceil(cookies.length / 2);
    await setCookies(browser, browserContextId, cookies.slice(0, half));
    await setCookies(browser, browserContextId, cookies.slice(half));
  }
}

function fromCdp(cookie: Protocol.Network.Cookie): PSPCookie {
  return defined({
    name: cookie.name,
    value: cookie.value,
    domain: cookie.domain,
    path: cookie.path,
    expires: cookie.session ? -1 : (cookie.expires ?? -1),
    httpOnly: cookie.httpOnly,
    secure: cookie.secure,
    sameSite: cookie.sameSite ?? "Lax",
    sameSiteUnspecified: cookie.sameSite ? undefined : true,
    priority: cookie.priority,
    sourceScheme: cookie.sourceScheme,
    sourcePort: cookie.sourcePort,
    partitionKey: cookie.partitionKey?.topLevelSite,
    hasCrossSiteAncestor: cookie.partitionKey?.hasCrossSiteAncestor,
  });
}

function toCdp(cookie: PSPCookie): Protocol.Network.CookieParam {
  const { name, value, domain, path, httpOnly, secure, priority, sourceScheme, sourcePort, partitionKey } =
    cookie;
  // A Secure cookie set by http://localhost has this source, and Chromium will not take it back.
  const source = secure && sourceScheme === "NonSecure" ? {} : { sourceScheme, sourcePort };
  return {
    ...{ name, value, domain, path, httpOnly, secure, priority, ...source },
    expires: isSessionCookie(cookie) ? undefined : cookie.expires,
    sameSite: cookie.sameSiteUnspecified ? undefined : cookie.sameSite,
    partitionKey: partitionKey
      ? { topLevelSite: partitionKey, hasCrossSiteAncestor: hasCrossSiteAncestor(cookie) }
      : undefined,
  };
}
